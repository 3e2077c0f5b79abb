package experiment

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/host"
	"github.com/controllerd/controllerd/tests/chaos/subject"
)

func diskKinds() []kind {
	const slow = wholeQuorum | lasting | afterFirst | slowSyncs
	return []kind{
		{"slow-disk", 4, afterFirst, (*round).slowDisk, "each write of a node takes up to 200 ms"},
		{"slow-syncs", 1, slow, (*round).slowAll, "each sync of every node takes up to four Raft timeouts, and the leader may die"},
		{"slow-follower", 2, slow, (*round).slowFollower, "the leader dies, and the next one needs the vote of a node with slow syncs"},
		{"slow-leader", 2, slow, (*round).slowLeader, "the leader's syncs are far slower than its followers'"},
		{"hung-disk", 2, plain, (*round).hangDisk, "writes hang, at times until the node gives up"},
		{"full-disk", 3, plain, (*round).fillDisk, "writes fail with ENOSPC"},
		{"low-disk", 2, wholeQuorum | lasting | afterFirst | ownDisks, (*round).lowDisk, "40 MiB is left on one disk, or on all"},
		{"power-loss", 4, ownDisks, (*round).cutPower, "a node loses all that it has not synced"},
		{"power-loss-all", 3, ownDisks, (*round).cutAllPower, "all nodes do at once"},
	}
}

func (r *round) slowDisk(context.Context) ([]int32, error) {
	n := r.victim()
	r.order(n).Latency = r.between(20*time.Millisecond, 200*time.Millisecond)
	return ids(n), nil
}

func (r *round) delaySyncs(by time.Duration, nodes ...*node) []int32 {
	for _, n := range nodes {
		n.syncDelay.Store(int64(by))
		lift := host.DelaySyncs(n.PID(), by)
		r.atEnd(func() {
			lift()
			n.syncDelay.Store(0)
		})
	}
	return ids(nodes...)
}

// slowSync is up to a second at the shipped timers.
func (r *round) slowSync() time.Duration {
	return pickOne(r.random, 4*r.timers.Raft, r.between(r.timers.Raft, 4*r.timers.Raft))
}

func (r *round) slowAll(context.Context) ([]int32, error) {
	hit := r.delaySyncs(r.slowSync(), r.quorum.nodes...)
	if r.random.IntN(3) > 0 {
		r.leader().Kill()
	}
	return hit, nil
}

func (r *round) slowFollower(context.Context) ([]int32, error) {
	leader := r.leader()
	var hit []int32
	for range r.Nodes / 2 {
		hit = append(hit, r.delaySyncs(r.slowSync(), r.follower())...)
	}
	return append(hit, signal(pickOne(r.random, syscall.SIGKILL, syscall.SIGSTOP, syscall.SIGTERM), leader)...), nil
}

func (r *round) slowLeader(context.Context) ([]int32, error) {
	return r.delaySyncs(r.timers.farSlowerSync, r.leader()), nil
}

func (r *round) hangDisk(ctx context.Context) ([]int32, error) {
	n := r.victim()
	r.order(n).Disk = subject.Hang
	if r.random.IntN(3) > 0 {
		return ids(n), nil
	}
	_, err := r.provoke(ctx, 2*r.timers.Disk, idle, n)
	return ids(n), err
}

func (r *round) fillDisk(ctx context.Context) ([]int32, error) {
	n := r.victim()
	r.order(n).Disk = subject.Full
	return r.provoke(ctx, 3*r.timers.Raft, idle, n)
}

// lowDisk leaves less than the 64 MiB that a leader wants, and enough for every write to succeed.
func (r *round) lowDisk(context.Context) ([]int32, error) {
	nodes := r.quorum.nodes
	r.lowDisks++
	if r.lowDisks%2 == 0 {
		nodes = []*node{r.victim()}
	}
	for _, n := range nodes {
		n.lowOnSpace.Store(true)
		if err := n.disk.Fill(40 << 20); err != nil {
			return nil, err
		}
		r.lifts = append(r.lifts, func() error {
			defer n.lowOnSpace.Store(false)
			return n.disk.Empty()
		})
	}
	return ids(nodes...), nil
}

func (r *round) cutPower(context.Context) ([]int32, error)    { return cutPower(r.victim()) }
func (r *round) cutAllPower(context.Context) ([]int32, error) { return cutPower(r.quorum.nodes...) }

// cutPower freezes the nodes first, since a machine with no power does not live to see its disk fail.
// SIGSTOP takes a moment on a busy machine, so a node may see it all the same, and exit.
func cutPower(nodes ...*node) (hit []int32, err error) {
	signal(syscall.SIGSTOP, nodes...)
	for _, n := range nodes {
		n.lostPower.Store(true)
		err = errors.Join(err, n.disk.CutPower())
	}
	for _, n := range nodes {
		n.Kill()
		err = errors.Join(err, n.disk.Unmount(), n.disk.Mount())
	}
	return ids(nodes...), err
}
