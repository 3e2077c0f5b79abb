package raftnode

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// rejoins waits until a node has set its data aside, and starts it again.
func (c *cluster) rejoins(id int32) {
	c.t.Helper()
	old := c.node(id)
	wantError(c.t, old.awaitFatal(c.t), ErrRejoin)
	c.kill(id)
	kept, err := Inspect(filepath.Join(c.dirOf(id), "set-aside-"+old.self.Disk.String()))
	if must(c.t, err); kept.Disk != old.self.Disk || kept.LastIndex == 0 {
		c.t.Errorf("what was set aside is %+v", kept)
	}
	c.start(id)
}

// keepCopy copies a stopped node's directory, and returns the function that puts the copy back.
func (c *cluster) keepCopy(id int32) (putBack func()) {
	kept := os.DirFS(c.dirOf(id))
	dir := filepath.Join(c.t.TempDir(), "copy")
	must(c.t, os.CopyFS(dir, kept))
	return func() {
		c.wipe(id)
		must(c.t, os.Rename(dir, c.dirOf(id)))
	}
}

func TestReplacedDiskThatReturnsRegainsItsVote(t *testing.T) {
	for name, entries := range map[string]int{"log": 1, "snapshot": 30} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, 3, func(cfg *Config) { quick(cfg); smallSnapshots(cfg) })
			words := c.fill("w", entries)
			c.holds(words...)
			c.kill(3)
			putBack := c.keepCopy(3)
			c.wipe(3)
			c.start(3)
			c.votersAre(1, 2, 3)
			c.kill(3)
			putBack()
			c.start(3)
			c.rejoins(3)
			c.votersAre(1, 2, 3)
			c.kill(1)
			c.commit("after")
			c.holds(append(words, "after")...)
		})
	}
}

func TestOldCopyLosesItsVoteUntilItHasCaughtUp(t *testing.T) {
	t.Parallel()
	b := newBrake()
	defer b.release()
	c := startCluster(t, 3, func(cfg *Config) { b.fit(cfg); cfg.Timeout = 4 * DefaultTimeout })
	leader := c.leader()
	id := c.others(leader.self.ID)[0]
	c.kill(id)
	putBack := c.keepCopy(id)
	c.start(id)
	words := c.fill("w", 5)
	c.holds(words...)
	c.kill(id)
	putBack()
	b.node.Store(id)
	c.start(id)
	eventually(t, func() error {
		if s := leader.Status(); !slices.Equal(s.LostVoters, []int32{id}) || len(s.Voters) != 2 || len(s.VoterWarnings) != 1 {
			return fmt.Errorf("the leader says %+v", s)
		}
		return nil
	})
	b.release()
	c.votersAre(1, 2, 3)
	c.holds(words...)
}

// startTwoQuorums has the only founder of a quorum of three lose its disk, and found another.
// Nodes 2 and 3 are left stopped.
func startTwoQuorums(t *testing.T) *cluster {
	c := startCluster(t, 1, func(cfg *Config) { quick(cfg); cfg.ClusterID, cfg.AutoJoin = "same", true })
	c.start(2)
	c.start(3)
	c.votersAre(1, 2, 3)
	c.commit("old")
	c.holds("old")
	c.kill(1, 2, 3)
	c.wipe(1)
	c.start(1)
	c.ready()
	return c
}

func TestUnusedYoungerQuorumGivesWay(t *testing.T) {
	t.Parallel()
	c := startTwoQuorums(t)
	c.start(2)
	c.start(3)
	c.rejoins(1)
	c.votersAre(1, 2, 3)
	c.holds("old")
}

func TestUsedYoungerQuorumStopsServingAndKeepsItsData(t *testing.T) {
	t.Parallel()
	c := startTwoQuorums(t)
	c.commit("new")
	younger := c.node(1)
	older := c.start(2)
	c.start(3)
	younger.says(t, "this quorum has stopped serving, because node")
	eventually(t, func() error {
		if c.reigning(1) != nil || older.Status().SecondQuorum == "" {
			return errors.New("the younger quorum takes writes, or the older does not know of it")
		}
		return nil
	})
	c.commit("older", 2, 3)
	if got := younger.journal.list(); !slices.Equal(slices.Compact(got), []string{"new"}) || len(younger.fatal) > 0 {
		t.Errorf("the younger quorum holds %v, and has failed %d times", got, len(younger.fatal))
	}

	c.kill(2, 3)
	for _, id := range []int32{2, 3} {
		c.wipe(id)
		c.start(id)
	}
	c.commit("again")
	c.holds("new", "again")
}
