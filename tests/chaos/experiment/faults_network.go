package experiment

import (
	"context"
	"errors"
	"time"

	"github.com/controllerd/controllerd/tests/harness"
)

func networkKinds() []kind {
	return []kind{
		{"isolate", 6, plain, (*round).isolate, "a node is cut from peers, simulated brokers and clients"},
		{"cut-leader", 6, plain, (*round).cutLeader, "the leader is cut from its peers, but not from brokers or clients"},
		{"one-way", 6, afterFirst, (*round).cutOneWay, "a node cannot be heard, or cannot hear"},
		{"split", 6, plain, (*round).split, "a random half of the links between nodes is cut"},
		{"delay", 4, afterFirst, (*round).delay, "a node's links take up to 150 ms each way"},
		{"slow-link", 1, wholeQuorum | afterFirst, (*round).slowLink, "a wiped node needs a snapshot, over a link that takes seconds for it"},
	}
}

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

func (r *round) cutLeader(context.Context) ([]int32, error) { return r.cutFromPeers(r.leader()), nil }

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
	return r.troubleLinks(n, func(t *harness.Trouble) { t.Delay = delay }), nil
}

func (r *round) troubleLinks(n *node, change func(*harness.Trouble)) []int32 {
	return r.eachPeer(n, func(peer *node) {
		r.trouble(n, peer, change)
		r.trouble(peer, n, change)
	})
}

// slowLink lasts until the node votes again. Its snapshot takes longer than any one timeout of a node.
func (r *round) slowLink(ctx context.Context) ([]int32, error) {
	const leastBandwidth = 64 << 10 // well above what the load adds to the log
	transfer := r.timers.Disk + 4*time.Second
	size, err := r.growSnapshot(ctx, int(leastBandwidth*transfer.Seconds()))
	if err != nil {
		return nil, err
	}
	n := r.follower()
	bandwidth := max(leastBandwidth, int(float64(size)/transfer.Seconds()))
	hit := r.troubleLinks(n, func(t *harness.Trouble) { t.BytesPerSecond = bandwidth })
	if err := errors.Join(n.changeData(n.Wipe), r.giveOrders()); err != nil {
		return nil, err
	}
	return hit, r.recover(ctx, true)
}

// growSnapshot adds topics, until the round ends, to bring the leader's snapshot up to a size. It returns the size reached.
func (r *round) growSnapshot(ctx context.Context, want int) (size int, err error) {
	const mostTopics = 100
	for range mostTopics {
		leader := r.quorum.nodes[r.writer.leader.Load()-harness.FirstControllerID]
		size = leader.snapshotSize()
		if size >= want {
			break
		}
		adding, cancel := context.WithTimeout(ctx, patience)
		name := r.admin.addBallast(adding)
		cancel()
		r.repairs = append(r.repairs, func(ctx context.Context) error {
			r.admin.remove(ctx, name)
			return nil
		})
	}
	return size, ctx.Err()
}
