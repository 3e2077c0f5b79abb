package raftnode

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var errCrash = errors.New("crash")

// crashAt fails the nth write to the disk, after which the node writes nothing.
func crashAt(nth int32, steps chan<- string) func(*Config) {
	var writes atomic.Int32
	return func(cfg *Config) {
		cfg.BeforeWrite = func(step string) error {
			if writes.Add(1) != nth {
				return nil
			}
			steps <- step
			return errCrash
		}
	}
}

func TestFounderStillVotesAfterACrashAtEachStepOfForming(t *testing.T) {
	for _, victim := range []int32{1, 2} { // node 1 makes the bootstrap record
		// The first election follows these steps, in an order that varies.
		for i, want := range []string{"create", "charter", "term", "append", "", "", ""} {
			t.Run(fmt.Sprintf("node %d write %d", victim, i+1), func(t *testing.T) {
				t.Parallel()
				c := newCluster(t, 3, nil)
				other, steps := 3-victim, make(chan string, 1)
				c.start(other)
				c.start(3)
				if n, err := c.open(victim, crashAt(int32(i+1), steps)); err == nil {
					c.commitUntil("a", func() bool { return len(steps) > 0 }) // the election alone may take fewer writes
					wantError(t, n.awaitFatal(t), errCrash)
					c.kill(victim)
				} else {
					wantError(t, err, errCrash)
				}
				if got := <-steps; want != "" && got != want {
					t.Fatalf("crashed at %q, want %q", got, want)
				}
				// Once the bootstrap record exists, two founders must be enough.
				if i >= 2 {
					c.kill(3)
				}
				c.start(victim)
				c.commit("a")
				c.holds("a")
				c.votersAre(1, 2, 3)
			})
		}
	}
}

func TestFormationWaitsForEveryFounderAndNamesTheMissing(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, nil)
	c.start(1)
	c.start(2)
	c.node(1).says(t, "waiting for first voters [3]")
	c.node(2).says(t, "waiting for first voters [3]")
	c.start(3, func(cfg *Config) { cfg.ClusterID = "given-to-one" })
	c.ready()
	if got := c.node(1).ClusterID(); got != "given-to-one" {
		t.Errorf("the cluster id is %q", got)
	}
}

func TestFoundersMustAgree(t *testing.T) {
	for reason, tune := range map[string]func(*Config){
		"the first voters are [1 2 3] here, and [1 3] on node 3": func(cfg *Config) {
			cfg.Founders = []Peer{cfg.Founders[0], cfg.Founders[2]}
		},
		"node 1 is in cluster ours, and node 3 is in cluster odd": func(cfg *Config) { cfg.ClusterID = "odd" },
		"node 1 dialled node 3 and reached node 7":                func(cfg *Config) { cfg.NodeID = 7 },
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, 3, func(cfg *Config) { cfg.ClusterID = "ours" })
			c.start(2)
			c.start(3, tune)
			c.start(1).says(t, reason)
		})
	}
}

func TestAnotherNodesOrClustersDirectoryIsRefused(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, nil)
	c.kill(1)
	for text, tune := range map[string]func(*Config){
		"belongs to node 1, and this is node 2": func(cfg *Config) { cfg.NodeID = 2 },
		"the configured cluster id is other":    func(cfg *Config) { cfg.ClusterID = "other" },
	} {
		if _, err := c.open(1, tune); !errors.Is(err, ErrMismatch) || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	c.start(1)
	c.ready()
}

func quick(cfg *Config) { cfg.Timeout = 50 * time.Millisecond }

// A write is on A and B only. A stops, B is wiped, and B starts beside a stale C.
func TestWipedVoterAndStaleVoterElectNobody(t *testing.T) {
	t.Parallel()
	const a, b, stale = 1, 2, 3
	c := startCluster(t, 3, quick)
	c.kill(stale)
	c.commit("precious")
	c.kill(a, b)
	c.wipe(b)
	c.start(stale)
	c.start(b).says(t, "waiting to join")
	for range 100 { // ten election timeouts
		if leader := c.reigning(); leader != nil {
			t.Fatalf("node %d was elected", leader.self.ID)
		}
		time.Sleep(10 * time.Millisecond)
	}
	c.start(a)
	c.holds("precious")
	c.votersAre(a, b, stale)
}

func TestWipedLeaderRegainsItsVote(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, smallSnapshots)
	words := c.fill("w", 30)
	wiped := c.leader().self
	c.kill(wiped.ID)
	c.wipe(wiped.ID)
	if c.start(wiped.ID).self.Disk == wiped.Disk {
		t.Fatal("the disk id survived the wipe")
	}
	c.votersAre(1, 2, 3)
	c.kill(c.others(wiped.ID)[0])
	c.commit("after")
	c.holds(append(words, "after")...)
}

func TestWipedSoleFounderJoinsTheQuorumThatItsSeedsKnow(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, func(cfg *Config) { cfg.AutoJoin, cfg.Seeds = true, []string{addressOf(2), addressOf(3)} })
	c.commit("a")
	c.start(2)
	c.start(3)
	c.votersAre(1, 2, 3)
	c.kill(1)
	c.wipe(1)
	c.start(1)
	c.votersAre(1, 2, 3)
	c.holds("a")
}

func TestNodeOfAnEarlierHistoryIsKeptOut(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, func(cfg *Config) { cfg.ClusterID = "same"; quick(cfg) })
	c.start(2)
	c.commit("old")
	c.holds("old")
	c.kill(1, 2)
	c.wipe(1)
	c.start(1)
	c.commit("new")
	c.start(2).says(t, "share a cluster id but not a history")
	c.commit("newer") // a node with no leader stops nobody
	if members := c.node(1).Members(); len(members) != 1 {
		t.Errorf("the members are %v", members)
	}
}

func TestRecoverCarriesOnFromOneNode(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, func(cfg *Config) { smallSnapshots(cfg); quick(cfg) })
	words := c.fill("w", 20)
	c.holds(words...)
	clusterID := c.node(2).ClusterID()
	c.kill(1, 2, 3)
	if _, err := Recover(t.TempDir(), nil); err == nil {
		t.Error("recovered an empty directory")
	}
	found, err := Recover(c.dirOf(2), nil)
	if must(t, err); found.NodeID != 2 || found.ClusterID != clusterID || len(found.Members) != 3 || found.LastIndex < 20 {
		t.Errorf("found %+v", found)
	}
	after, err := Inspect(c.dirOf(2))
	must(t, err)
	if after.LastTerm < found.LastTerm+missedTerms || slices.IndexFunc(after.Members, func(m Member) bool { return m.Voter }) != 1 {
		t.Errorf("left %+v", after)
	}
	c.start(2)
	c.commit("after")
	c.start(1).says(t, "not a history")
	c.kill(1)
	for _, id := range []int32{1, 3} {
		c.wipe(id)
		c.start(id)
	}
	c.votersAre(1, 2, 3)
	c.holds(append(words, "after")...)
}

func TestLoneVoterLeadsAfterEveryStart(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, func(cfg *Config) { cfg.Timeout = minTimeout })
	for range 30 {
		c.kill(1)
		c.start(1)
		c.commit("a")
	}
}
