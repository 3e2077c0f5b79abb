package raftnode

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// brake stalls the appends of one node.
type brake struct {
	node     atomic.Int32
	stalled  chan struct{}
	released chan struct{}
	release  func()
}

func newBrake() *brake {
	b := &brake{stalled: make(chan struct{}, 1), released: make(chan struct{})}
	b.release = sync.OnceFunc(func() { close(b.released) })
	return b
}

func (b *brake) fit(cfg *Config) {
	id := cfg.NodeID
	cfg.DiskTimeout = testDeadline
	cfg.BeforeWrite = func(step string) error {
		if step == "append" && b.node.CompareAndSwap(id, 0) {
			b.stalled <- struct{}{}
			<-b.released
		}
		return nil
	}
}

// followerOf returns the leader's record of a node.
func followerOf(t *testing.T, l, n *testNode) *leader.Follower {
	t.Helper()
	f, err := l.role.Current().Follower(n.self.ServerID())
	must(t, err)
	return f
}

func TestFollowerAnswersHeartbeatsWhileItsDiskIsBusy(t *testing.T) {
	t.Parallel()
	b := newBrake()
	defer b.release()
	c := startCluster(t, 3, b.fit)
	slow := c.node(c.others(c.leader().self.ID)[0])
	b.node.Store(slow.self.ID)
	c.commit("a")
	<-b.stalled
	term := slow.Status().Term
	for sent, want := range map[uint64]bool{term: true, term - 1: false, term + 1: false} {
		resp, err := slow.replica.Heartbeat(&raft.AppendEntriesRequest{Term: sent})
		if must(t, err); resp.Success != want || resp.Term != term {
			t.Errorf("a heartbeat of term %d in term %d got %+v", sent, term, resp)
		}
	}
}

func TestLeaderKeepsTheLogThatALiveFollowerNeeds(t *testing.T) {
	t.Parallel()
	b := newBrake()
	defer b.release()
	c := startCluster(t, 3, func(cfg *Config) { noTimers(cfg); smallSnapshots(cfg); b.fit(cfg) })
	leader := c.leader()
	slow := c.node(c.others(leader.self.ID)[0])
	c.commit("a")
	c.holds("a")
	b.node.Store(slow.self.ID)
	words := c.fill("w", 30)
	eventually(t, func() error {
		if leader.Status().SnapshotIndex < 20 {
			return errors.New("the leader has taken no snapshot")
		}
		return nil
	})
	if keep, match := leader.compactor.KeepFrom(), followerOf(t, leader, slow).Progress().Match; keep > match {
		t.Errorf("the leader keeps the log from %d, and the follower is at %d", keep, match)
	}
	words = append(words, c.fill("x", 100)...)
	if keep, match := leader.compactor.KeepFrom(), followerOf(t, leader, slow).Progress().Match; keep <= match {
		t.Error("the leader keeps the log without bound")
	}
	b.release()
	c.holds(append([]string{"a"}, words...)...)
}

func TestLateSnapshotDoesNotMoveTheStateBack(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { noTimers(cfg); smallSnapshots(cfg) })
	leader := c.leader()
	n := c.node(c.others(leader.self.ID)[0])
	words := c.fill("w", 10)
	var old *store.SnapshotReader
	eventually(t, func() (err error) {
		if leader.Status().SnapshotIndex == 0 {
			return errors.New("the leader has taken no snapshot")
		}
		old, err = leader.store.OpenSnapshot(leader.store.Snapshot().ID)
		return err
	})
	defer func() { must(t, old.Close()) }()
	words = append(words, c.fill("x", 20)...)
	c.holds(words...)

	var resp raft.InstallSnapshotResponse
	must(t, leader.role.InstallSnapshot(n.self.ServerID(), &raft.InstallSnapshotRequest{
		RPCHeader: leader.engine.Header(), SnapshotVersion: 1, Term: leader.Status().Term, LastLogIndex: old.Meta.Index,
		LastLogTerm: old.Meta.Term, Size: old.Meta.Size, Configuration: raft.EncodeConfiguration(old.Meta.Configuration),
	}, &resp, old))
	if got := n.journal.list(); !resp.Success || len(got) != len(words) {
		t.Errorf("got %+v, and %d of %d entries", resp, len(got), len(words))
	}
}

func TestVoteIsOneWriteAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	second, third, term := c.node(2).engine.Header(), c.node(3).engine.Header(), c.leader().Status().Term+1
	c.kill(1, 2, 3)
	granted := func(candidate raft.RPCHeader, tunes ...func(*Config)) bool {
		defer c.kill(1)
		resp, err := engine.Deliver[raft.RequestVoteResponse](c.start(1, tunes...).engine, &raft.RequestVoteRequest{
			RPCHeader: candidate, Term: term, LastLogTerm: term, LastLogIndex: 100,
		}, nil)
		return err == nil && resp.Granted
	}
	if granted(third, crashAt(2, make(chan string, 1))) { // the term is written, and then the vote
		t.Error("a vote was granted that was not stored")
	}
	if !granted(second) {
		t.Error("half a vote survived the crash")
	}
	if granted(third) || !granted(second) {
		t.Error("the vote did not survive a restart")
	}
}

// The leader sends an entry before it has stored it. Its own copy must not count
// until it has.
func TestEntrySentAheadDoesNotCommitOnTheLeadersUnstoredCopy(t *testing.T) {
	t.Parallel()
	b := newBrake()
	defer b.release()
	c := startCluster(t, 3, func(cfg *Config) { noTimers(cfg); b.fit(cfg) })
	leader := c.leader()
	c.kill(c.others(leader.self.ID)[0])
	n := c.node(c.others(leader.self.ID)[0])
	c.commit("a")
	c.holds("a")
	f, before := followerOf(t, leader, n), leader.Status()
	p, _ := leader.peers.Find(n.self.ServerID())
	// Only an idle follower is sent an entry ahead.
	eventually(t, func() error {
		if f.Progress().Commit != before.LastIndex || len(p.Entries.Lock) != 0 {
			return errors.New("the follower is not idle")
		}
		return nil
	})

	b.node.Store(leader.self.ID)
	done := make(chan error, 1)
	go func() { done <- leader.commit("b") }()
	<-b.stalled
	eventually(t, func() error {
		if f.Progress().Match != before.LastIndex+1 {
			return errors.New("the follower has not stored the entry")
		}
		return nil
	})
	// Nor may an append commit entries that lie beyond those it vouches for.
	must(t, leader.role.AppendEntries(n.self.ServerID(), &raft.AppendEntriesRequest{
		RPCHeader: leader.engine.Header(), Term: before.Term,
		PrevLogEntry: before.LastIndex, PrevLogTerm: before.LastTerm, LeaderCommitIndex: before.LastIndex + 1,
	}, new(raft.AppendEntriesResponse)))
	if here, there := leader.Status().CommitIndex, n.Status().CommitIndex; here != before.CommitIndex || there != before.CommitIndex {
		t.Errorf("the commit indexes are %d and %d with one stored copy, want %d", here, there, before.CommitIndex)
	}
	b.release()
	must(t, <-done)
	c.holds("a", "b")
}
