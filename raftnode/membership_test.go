package raftnode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

func seeded(cfg *Config) { cfg.Founders, cfg.Seeds = nil, []string{addressOf(2), addressOf(3)} }

func (c *cluster) addVoter(id int32) error {
	return c.onLeader(func(n *testNode) error { return n.AddVoter(c.t.Context(), id) })
}

func (c *cluster) removeVoter(id int32) error {
	return c.onLeader(func(n *testNode) error { return n.RemoveVoter(c.t.Context(), id) })
}

// insist repeats a change until it is made. An attempt that met a change of
// leader may have made it, and the next is then refused with done.
func (c *cluster) insist(change func(int32) error, id int32, done error) {
	c.t.Helper()
	eventually(c.t, func() error {
		if err := change(id); !errors.Is(err, done) {
			return err
		}
		return nil
	})
}

// load writes without pause until the returned function is called. That checks
// that every node holds every acknowledged write, and the same entries.
func (c *cluster) load() (finish func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var writer sync.WaitGroup
	var acknowledged []string
	writer.Go(func() {
		for i := 0; ctx.Err() == nil; i++ {
			word := fmt.Sprint("load", i)
			if n := c.reigning(); n != nil && n.commit(word) == nil {
				acknowledged = append(acknowledged, word)
			} else {
				wait.Pause(ctx, minTimeout/10, nil)
			}
		}
	})
	c.t.Cleanup(writer.Wait)
	return func() {
		c.t.Helper()
		cancel()
		writer.Wait()
		c.commit("end")
		c.each(func(n *testNode) error {
			if got := n.journal.list(); !slices.Contains(got, "end") || !slices.Equal(got, c.leader().journal.list()) {
				return errors.New("differs from the leader")
			}
			return nil
		})
		rest := c.leader().journal.list()
		for _, word := range acknowledged {
			i := slices.Index(rest, word)
			if i < 0 {
				c.t.Fatalf("the acknowledged write %s is lost or out of order", word)
			}
			rest = rest[i+1:]
		}
	}
}

func TestGrowToFiveAndShrinkUnderLoad(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	finish := c.load()
	c.start(4, seeded)
	c.start(5, seeded, func(cfg *Config) { cfg.AutoJoin = true })
	c.ready()
	c.votersAre(1, 2, 3, 5)
	if role := c.node(4).Status().Role; role != RoleObserver {
		t.Errorf("node 4 is a %s", role)
	}
	c.insist(c.addVoter, 4, ErrDuplicateVoter)
	c.votersAre(1, 2, 3, 4, 5)

	c.insist(c.removeVoter, 5, ErrUnknownVoter)
	leader := c.leader().self.ID
	c.insist(c.removeVoter, leader, ErrUnknownVoter)
	voters := slices.DeleteFunc([]int32{1, 2, 3, 4}, func(id int32) bool { return id == leader })
	c.votersAre(voters...)

	// Both come back as observers, even the one that may join by itself.
	c.kill(5)
	c.start(5, seeded, func(cfg *Config) { cfg.AutoJoin = true })
	c.ready()
	finish()
	c.votersAre(voters...)
	if c.node(5).store.State().Replacing || !c.node(5).store.State().HasVoted {
		t.Error("node 5 would ask for a vote again")
	}
}

func TestRefusedChanges(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, quick)
	c.start(4, seeded)
	c.ready()
	c.commit("a")
	c.holds("a")
	follower := c.others(c.leader().self.ID)[0]
	wantError(t, c.node(4).AddVoter(t.Context(), 4), ErrNotLeader)
	wantError(t, c.node(4).SafeToStop(1), ErrNotLeader)
	wantError(t, c.addVoter(follower), ErrDuplicateVoter)
	wantError(t, c.addVoter(9), ErrLagging)
	wantError(t, c.removeVoter(9), ErrUnknownVoter)
	wantError(t, c.removeVoter(4), ErrUnknownVoter)
	wantError(t, c.onLeader(func(n *testNode) error { return n.TransferLeadership(t.Context(), 4) }), ErrUnknownVoter)
	eventually(t, func() error { return c.leader().SafeToStop(2) })

	c.kill(3, 4)
	eventually(t, func() error {
		if err := c.leader().SafeToStop(2); !errors.Is(err, ErrNoMajority) {
			return fmt.Errorf("stopping a second voter: %w", errors.Join(err, errors.New("not refused")))
		}
		if members := c.leader().Members(); len(members) != 4 || members[3].InSync {
			return errors.New("node 4 is still in sync")
		}
		return c.leader().SafeToStop(3)
	})
	wantError(t, c.addVoter(4), ErrLagging)
	wantError(t, c.removeVoter(2), ErrNoMajority)
	c.insist(c.removeVoter, 3, ErrUnknownVoter)
	c.votersAre(1, 2)
}

func TestOneChangeAtATimeAndTheLastVoterStays(t *testing.T) {
	t.Parallel()
	b := newBrake()
	defer b.release()
	c := startCluster(t, 1, func(cfg *Config) { quick(cfg); b.fit(cfg) })
	n := c.leader()
	wantError(t, n.RemoveVoter(t.Context(), 1), ErrNoMajority)
	c.commit("a") // behind any barrier, which would take the brake in place of the admission
	b.node.Store(1)
	c.start(2)
	<-b.stalled // in the admission of node 2
	wantError(t, n.AddVoter(t.Context(), 2), ErrChangePending)
}

func TestSecondNodeWithARunningNodesIDIsRefused(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	c.commit("a")
	c.holds("a")
	disk := c.node(2).self.Disk
	c.start(7, seeded, func(cfg *Config) { cfg.NodeID = 2 }).says(t, "node id 2 is in use")
	if got := c.leader().Members()[1].Disk; got != disk {
		t.Errorf("node 2 now has disk %s", got)
	}
}

func TestMovedNodesNeedNoRepair(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	moved := func(cfg *Config) { cfg.Address = fmt.Sprintf("moved-%d.test:9093", cfg.NodeID) }

	// One node moves, and tells the others.
	c.kill(3)
	c.start(3, moved)
	c.commit("a")
	c.holds("a")
	c.each(func(n *testNode) error {
		if m, _ := n.machine.Committed().Find(3); m.Address != "moved-3.test:9093" {
			return fmt.Errorf("has stored the address %s", m.Address)
		}
		return nil
	})

	// All move at once, and only the configured addresses are right.
	c.kill(1, 2, 3)
	for i := range c.founders {
		c.founders[i].Address = fmt.Sprintf("new-%d.test:9093", i+1)
	}
	for _, founder := range c.founders {
		c.start(founder.ID, func(cfg *Config) { cfg.Address = founder.Address })
	}
	c.commit("b")
	c.holds("a", "b")
}

func TestFormatRisesOnlyWhenEveryMemberReadsIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, readsFormat(1))
	upgraded := func(cfg *Config) { cfg.Profile = Profile{Release: "next", Format: 2} }
	c.kill(1, 2, 3)
	c.start(1, upgraded)
	c.start(2, upgraded)
	c.commit("a")
	if got := c.leader().Format(); got != 1 {
		t.Errorf("the format is %d while a node of the old release is away", got)
	}
	c.start(3, upgraded)
	c.each(func(n *testNode) error {
		if n.Format() != 2 || n.Members()[2].Profile.Release != "next" {
			return fmt.Errorf("format %d, members %v", n.Format(), n.Members())
		}
		return nil
	})
}

func TestLeadershipMovesOnRequestAndAtShutdown(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) {
		noTimers(cfg)
		// A voter that is slow to store the new term must not stand meanwhile.
		cfg.BeforeWrite = func(step string) error {
			if step == "term" {
				time.Sleep(20 * time.Millisecond)
			}
			return nil
		}
	})
	finish := c.load()
	for _, id := range []int32{2, 3, 1, 3} {
		must(t, c.leader().TransferLeadership(t.Context(), id))
		if got := c.leader().self.ID; got != id {
			t.Fatalf("node %d leads, want %d", got, id)
		}
	}
	leader := c.leader()
	must(t, leader.Shutdown(t.Context()))
	if b := leader.view.Current(); roster.NodeOf(b.Leader) == 3 {
		t.Error("the leader stopped before it had a successor")
	}
	c.kill(3)
	finish()
}

func TestFailedTransferLeavesTheReignAlone(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	leader := c.leader()
	target := c.others(leader.self.ID)[0]
	reign := leader.reign.Load()
	c.node(target).elector.Retire()
	wantError(t, leader.TransferLeadership(t.Context(), target), ErrLagging)
	must(t, reign.Commit([]byte("a")))
}
