package raftnode

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestQuorumsOfEachSizeFormCommitAndRestart(t *testing.T) {
	for _, size := range []int32{1, 3, 5} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			c := startCluster(t, size, nil)
			c.commit("a")
			c.holds("a")
			before := c.node(1).Status()
			ids := c.running()
			c.kill(ids...)
			for _, id := range ids {
				c.start(id)
			}
			c.commit("b")
			c.holds("a", "b")
			c.each(func(n *testNode) error {
				if got := n.ClusterID(); got == "" || got != before.ClusterID {
					return fmt.Errorf("cluster id %q, want %q", got, before.ClusterID)
				}
				return nil
			})
			if after := c.node(1).Status(); after.Disk != before.Disk {
				t.Errorf("the disk id went from %s to %s", before.Disk, after.Disk)
			}
		})
	}
}

// With timers of an hour, only the fast path can elect anyone.
func noTimers(cfg *Config) { cfg.Timeout = time.Hour }

func TestKilledLeaderIsReplacedWithoutTimers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, noTimers)
	c.commit("a")
	c.kill(c.leader().self.ID)
	c.commit("b")
	c.holds("a", "b")
}

func smallSnapshots(cfg *Config) { cfg.SnapshotBytes = 8 << 10 }

// fill commits entries of a kilobyte, and returns their words.
func (c *cluster) fill(prefix string, count int, among ...int32) (words []string) {
	c.t.Helper()
	for i := range count {
		words = append(words, fmt.Sprint(prefix, i))
		c.commit(words[i]+strings.Repeat(" ", 1<<10), among...)
	}
	return words
}

func TestFollowerCatchesUpFromASnapshot(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, smallSnapshots)
	away := c.others(c.leader().self.ID)[0]
	c.kill(away)
	words := c.fill("w", 100)
	c.each(func(n *testNode) error {
		if size := n.Metrics().LogBytes; size > 16<<10 {
			return fmt.Errorf("the log still has %d bytes", size)
		}
		return nil
	})
	n := c.start(away)
	c.holds(words...)
	if n.Status().SnapshotIndex == 0 {
		t.Error("the follower has no snapshot")
	}
	c.kill(1, 2, 3)
	c.start(away)
	c.start(away%3 + 1)
	c.holds(words...)
}
