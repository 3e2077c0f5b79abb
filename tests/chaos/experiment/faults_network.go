package experiment

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/tests/harness"
)

// cut stops the bytes from one node to another, whichever of them has dialled.
func (r *round) cut(from, to *node) {
	r.trouble(from, to, func(t *harness.Trouble) { t.CutOut = true })
	r.trouble(to, from, func(t *harness.Trouble) { t.CutBack = true })
}

func (r *round) trouble(dialler, target *node, change func(*harness.Trouble)) {
	trouble := r.order(dialler).Lines[target.Address]
	change(&trouble)
	r.order(dialler).Lines[target.Address] = trouble
}

func (r *round) eachPeer(n *node, do func(peer *node)) []int32 {
	for _, peer := range r.quorum.nodes {
		if peer != n {
			do(peer)
		}
	}
	return ids(n)
}

func (r *round) cutFromPeers(n *node) []int32 {
	return r.eachPeer(n, func(peer *node) {
		r.cut(n, peer)
		r.cut(peer, n)
	})
}

func (r *round) isolate(context.Context) ([]int32, error) {
	n := r.victim()
	n.fromOthers.Set(harness.Trouble{CutOut: true, CutBack: true})
	return r.cutFromPeers(n), nil
}

func (r *round) cutLeader(context.Context) ([]int32, error) { return r.cutFromPeers(r.pick(true)), nil }

func (r *round) cutOneWay(context.Context) ([]int32, error) {
	n := r.victim()
	if r.random.IntN(2) == 0 {
		return r.eachPeer(n, func(peer *node) { r.cut(n, peer) }), nil
	}
	return r.eachPeer(n, func(peer *node) { r.cut(peer, n) }), nil
}

func (r *round) split(context.Context) ([]int32, error) {
	var links [][2]*node
	for i, a := range r.quorum.nodes {
		for _, b := range r.quorum.nodes[:i] {
			links = append(links, [2]*node{a, b})
		}
	}
	for _, i := range r.random.Perm(len(links))[:(len(links)+r.random.IntN(2))/2] {
		r.cut(links[i][0], links[i][1])
		r.cut(links[i][1], links[i][0])
	}
	return ids(r.quorum.nodes...), nil
}

func (r *round) delay(context.Context) ([]int32, error) {
	n, delay := r.victim(), r.between(10*time.Millisecond, 150*time.Millisecond)
	slow := func(t *harness.Trouble) { t.Delay = delay }
	return r.eachPeer(n, func(peer *node) {
		r.trouble(n, peer, slow)
		r.trouble(peer, n, slow)
	}), nil
}
