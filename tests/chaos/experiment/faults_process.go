package experiment

import (
	"context"
	"net/http"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/subject"
)

func processKinds() []kind {
	return []kind{
		{"kill", 10, plain, (*round).kill, "SIGKILL to a node"},
		{"freeze", 8, plain, (*round).freeze, "SIGSTOP to a node"},
		{"terminate", 6, plain, (*round).terminate, "SIGTERM to a node"},
		{"kill-all", 3, plain, (*round).killAll, "SIGKILL to all nodes at once"},
		{"lose-majority", 2, wholeQuorum | lasting, (*round).loseMajority, "SIGKILL or SIGSTOP to a majority"},
		{"long-pause", 1, wholeQuorum | afterFirst, (*round).pauseLong, "SIGSTOP to a busy node, for longer than the disk timeout"},
		{"clock-jump", 3, ownClocks | lasting, (*round).jumpClock, "a node's time of day jumps forwards or backwards, by up to a year"},
		{"crash-in-vote", 2, wholeQuorum, (*round).crashInVote, "a node dies as it stores a term or a vote"},
		{"crash-in-snapshot", 1, wholeQuorum, (*round).crashInSnapshot, "a node dies as it takes a snapshot, or compacts its log"},
		{"crash-in-operation", 2, wholeQuorum, (*round).crashInOperation, "a node dies between the entries of a large operation"},
		{"membership", 2, wholeQuorum, (*round).removeVoter, "a voter is removed, and later added again"},
		{"switch-release", 6, wholeQuorum | twoReleases, (*round).switchRelease, "a node is upgraded, or rolled back"},
	}
}

// signal misses a node that has ended already.
func signal(sig syscall.Signal, nodes ...*node) (hit []int32) {
	for _, n := range nodes {
		if n.Signal(sig) == nil {
			hit = append(hit, n.ID)
		}
	}
	return hit
}

func (r *round) kill(context.Context) ([]int32, error) {
	return signal(syscall.SIGKILL, r.victim()), nil
}

func (r *round) freeze(context.Context) ([]int32, error) {
	return signal(syscall.SIGSTOP, r.victim()), nil
}

func (r *round) terminate(context.Context) ([]int32, error) {
	return signal(syscall.SIGTERM, r.victim()), nil
}

func (r *round) killAll(context.Context) ([]int32, error) {
	return signal(syscall.SIGKILL, r.quorum.nodes...), nil
}

func (r *round) loseMajority(context.Context) (hit []int32, err error) {
	for range r.Nodes/2 + 1 {
		hit = append(hit, signal(pickOne(r.random, syscall.SIGKILL, syscall.SIGSTOP), r.anyNode())...)
	}
	return hit, nil
}

// pauseLong first slows the node's writes a little, so that the pause is likely to fall within one.
func (r *round) pauseLong(ctx context.Context) ([]int32, error) {
	n := r.victim()
	r.order(n).Latency = r.timers.Raft / 2
	if err := r.giveOrders(); err != nil {
		return nil, err
	}
	sleep(ctx, 2*r.timers.Raft)
	if len(signal(syscall.SIGSTOP, n)) == 0 {
		return nil, nil
	}
	sleep(ctx, r.timers.Disk+5*r.timers.Raft)
	signal(syscall.SIGCONT, n)
	sleep(ctx, 3*r.timers.Raft)
	if !n.Running() {
		r.quorum.incident("a node did not outlive a pause: " + n.Exited().Error())
	}
	return ids(n), nil
}

// clockStep divides every jump, so that the recorder can tell a jump from the passing of time.
const clockStep = time.Hour

// jumpClock leaves half of the clocks wrong, until they jump again.
func (r *round) jumpClock(context.Context) ([]int32, error) {
	n := r.victim()
	if n.released {
		return nil, nil // it is built with a true clock
	}
	steps := pickOne(r.random, 1, 25, 8*24, 365*24) * pickOne(r.random, 1, -1)
	n.clock.Shift(time.Duration(steps) * clockStep)
	if r.random.IntN(2) == 0 {
		r.atEnd(func() { n.clock.Shift(0) })
	}
	return ids(n), nil
}

// crashInVote kills the leader, to make the others store terms and votes.
func (r *round) crashInVote(ctx context.Context) ([]int32, error) {
	leader, n := r.leader(), r.follower()
	r.order(n).Disk, r.order(n).Steps = subject.Crash, []string{pickOne(r.random, "term", "vote")}
	killLeader := func(ctx context.Context) {
		leader.Kill()
		idle(ctx)
	}
	return r.provoke(ctx, 5*r.timers.Raft, killLeader, n)
}

func (r *round) crashInSnapshot(ctx context.Context) ([]int32, error) {
	n := r.victim()
	r.order(n).Disk, r.order(n).Steps = subject.Crash, []string{pickOne(r.random, "snapshot", "publish snapshot", "compact")}
	return r.provoke(ctx, 5*time.Second, r.admin.fillLog, n)
}

func (r *round) crashInOperation(ctx context.Context) ([]int32, error) {
	n := pickOne(r.random, r.leader, r.leader, r.leader, r.follower)()
	r.order(n).CrashMidOperation = true
	return r.provoke(ctx, 3*time.Second, r.admin.spanEntries, n)
}

func idle(ctx context.Context) { sleep(ctx, 10*time.Millisecond) }

// provoke gives the orders, and repeats some work until they have ended the node.
func (r *round) provoke(ctx context.Context, limit time.Duration, work func(context.Context), n *node) ([]int32, error) {
	if err := r.giveOrders(); err != nil || !n.Running() {
		return nil, err
	}
	sleep(ctx, 2*subject.OrdersInterval)
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for n.Running() && ctx.Err() == nil {
		work(ctx)
	}
	if n.Running() {
		return nil, nil
	}
	return ids(n), nil
}

func (r *round) removeVoter(ctx context.Context) ([]int32, error) {
	n := r.victim()
	n.mayLackVote.Store(true)
	r.repairs = append(r.repairs, func(ctx context.Context) error {
		// The removal may commit late, so the node's own word is not enough.
		if _, err := r.writer.commit(ctx); err != nil {
			return err
		}
		return r.quorum.changeVoter(ctx, http.MethodPut, n)
	})
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if refusal := r.quorum.changeVoter(ctx, http.MethodDelete, n); refusal != nil {
		return nil, nil //nolint:nilerr // a leader may refuse, and then the fault has missed
	}
	return ids(n), nil
}

func (r *round) switchRelease(context.Context) ([]int32, error) {
	n := r.victim()
	r.quorum.install(n, !n.released)
	return signal(pickOne(r.random, syscall.SIGKILL, syscall.SIGTERM), n), nil
}
