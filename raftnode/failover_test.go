package raftnode

import (
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"
)

// With timers of an hour, only the fast path can elect anyone.
func noTimers(cfg *Config) { cfg.Timeout = time.Hour }

// watched waits until every node has its connections to every other.
func (c *cluster) watched() {
	c.t.Helper()
	c.each(func(n *testNode) error {
		for _, id := range c.others(n.self.ID) {
			if p, ok := n.peers.Find(c.node(id).self.ServerID()); !ok || !p.Up() {
				return fmt.Errorf("is not watching node %d", id)
			}
		}
		return nil
	})
}

func TestKilledLeaderIsReplacedWithoutTimersUnderLoad(t *testing.T) {
	for _, size := range []int32{3, 5} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, size, noTimers)
			finish := c.load()
			for range 5 {
				c.watched()
				old := c.leader().Status()
				c.kill(old.NodeID)
				if term := c.leader().Status().Term; term != old.Term+1 {
					t.Errorf("the term went from %d to %d", old.Term, term)
				}
				c.start(old.NodeID)
				c.ready()
			}
			finish()
		})
	}
}

func TestTheLoserOfAnElectionCanStandInTheNext(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	c.makeLead(3)
	c.commit("a")
	c.holds("a")
	term := c.leader().Status().Term
	c.cannotDial.Store(1) // so that nobody hears it stand, however late its requests go out
	c.kill(2)
	c.kill(3)
	must(t, c.node(1).elector.Campaign(term))
	c.start(2)
	c.start(3)
	if err := c.node(2).elector.Campaign(term); err != nil && c.node(2).Status().Term == term {
		t.Fatal(err) // in a later term, it has stood by itself
	}
	c.commit("b")
	c.holds("a", "b")
	c.cannotDial.Store(0)
	c.watched()
	if loser := c.node(1).Status(); loser.Role != RoleCandidate {
		t.Fatalf("the library no longer keeps a loser standing: %+v", loser)
	}

	c.kill(2)
	if got := c.leader().Status().NodeID; got != 1 {
		t.Errorf("node %d leads, want the lowest id", got)
	}
}

func TestMostCompleteLogGoesFirst(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	c.watched()
	old := c.leader().Status()
	behind, ahead := c.others(old.NodeID)[0], c.others(old.NodeID)[1]
	c.mu.Lock()
	c.cut[[2]int32{old.NodeID, behind}] = true
	c.mu.Unlock()
	c.commit("a")
	c.kill(old.NodeID)
	if got := c.leader().Status(); got.NodeID != ahead || got.Term != old.Term+1 {
		t.Errorf("node %d leads term %d, want node %d and term %d", got.NodeID, got.Term, ahead, old.Term+1)
	}
	c.holds("a")
}

func TestOneFollowersFalseAlarmDeposesNobody(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	leader := c.leader()
	before := leader.Status()
	alarmed := c.node(c.others(before.NodeID)[0])
	changed := alarmed.Changed()
	alarmed.view.MarkDead(leader.self.ServerID())
	<-changed
	if _, _, ok := alarmed.Leader(); ok {
		t.Error("the follower still names a leader that it takes for dead")
	}
	if alarmed.elector.ShouldStand() {
		t.Error("the follower would stand for election alone")
	}
	must(t, leader.commit("a"))
	if term := leader.Status().Term; term != before.Term {
		t.Errorf("the term went from %d to %d", before.Term, term)
	}
}

func TestSilentLeaderIsReplacedAndItsWriteFenced(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, quick)
	c.commit("a")
	old := c.leader()
	reign := old.reign.Load()
	c.isolate(old.self.ID, true)
	wantError(t, reign.Commit([]byte("lost")), ErrControllerMoved)
	wantError(t, reign.Commit([]byte("late")), ErrControllerMoved)
	c.commit("b", c.others(old.self.ID)...)
	old.says(t, "no leader")
	c.isolate(old.self.ID, false)
	c.holds("a", "b")
}

func TestFailedOrHungDiskStopsTheLeader(t *testing.T) {
	for name, want := range map[string]string{"failed": errCrash.Error(), "hung": "the disk is hung"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var victim atomic.Int32
			release := make(chan struct{})
			defer close(release)
			c := startCluster(t, 3, func(cfg *Config) {
				id := cfg.NodeID
				cfg.DiskTimeout = 2 * time.Second
				cfg.BeforeWrite = func(string) error {
					if victim.Load() != id {
						return nil
					}
					if name == "hung" {
						<-release
					}
					return errCrash
				}
			})
			old := c.leader()
			victim.Store(old.self.ID)
			wantError(t, old.commit("unknown"), ErrControllerMoved)
			wantText(t, old.awaitFatal(t), want)
			old.says(t, want)
			c.commit("a", c.others(old.self.ID)...)
		})
	}
}

func TestNothingAcknowledgedIsLostUnderRandomFaults(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { quick(cfg); cfg.SnapshotBytes = 2 << 10 })
	random := rand.New(rand.NewPCG(3, 4))
	finish := c.load()
	for range 25 {
		id := 1 + random.Int32N(3)
		if random.IntN(2) == 0 {
			id = c.leader().self.ID
		}
		switch random.IntN(5) {
		case 0:
			c.kill(1, 2, 3)
			c.start(1)
			c.start(2)
			c.start(3)
		case 1:
			c.kill(id)
			c.wipe(id)
			c.start(id)
			c.ready()
			c.votersAre(1, 2, 3)
		case 2:
			_ = c.leader().TransferLeadership(t.Context(), id) // refused if the node lags
		default:
			c.kill(id)
			c.fill("away", random.IntN(6))
			c.start(id)
		}
		c.commit("step")
	}
	finish()
}
