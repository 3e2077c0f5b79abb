package raftnode

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"testing"
	"time"
)

// slowWrite is five of the timeouts that quick sets, and so longer than the library's election.
const slowWrite = 250 * time.Millisecond

// disks makes the writes of some nodes slow.
type disks [4]atomic.Bool

func (d *disks) fit(cfg *Config) {
	quick(cfg)
	slow := &d[cfg.NodeID]
	cfg.BeforeWrite = func(string) error {
		if slow.Load() {
			time.Sleep(slowWrite)
		}
		return nil
	}
}

func fullDisk(cfg *Config) { cfg.MinFreeBytes = math.MaxInt64 / 2 }

// makeLead moves the leadership to a node.
func (c *cluster) makeLead(id int32) {
	c.t.Helper()
	eventually(c.t, func() error { return c.leader().TransferLeadership(c.t.Context(), id) })
}

func TestLeadersAreElectedWhenEveryDiskIsSlow(t *testing.T) {
	t.Parallel()
	var d disks
	c := newCluster(t, 3, d.fit)
	for id := int32(1); id <= 3; id++ {
		d[id].Store(true)
		c.start(id)
	}
	c.commit("a")
	c.kill(c.leader().self.ID)
	c.commit("b")
	c.holds("a", "b")
}

func TestNoLeaderGivesWayToDisksAsSlowAsItsOwn(t *testing.T) {
	t.Parallel()
	var d disks
	c := startCluster(t, 3, func(cfg *Config) { d.fit(cfg); cfg.Timeout = slowWrite / 2 })
	c.makeLead(1)
	for id := range d {
		d[id].Store(true)
	}
	c.fill("w", 5) // by which every disk has long been slow
	c.makeLead(2)
	term := c.leader().Status().Term
	c.fill("x", 3)
	if now := c.leader().Status(); now.Term != term || now.NodeID != 2 {
		t.Errorf("node 2 took over in term %d, and node %d leads term %d", term, now.NodeID, now.Term)
	}
}

func TestLeaderIsElectedBesideOneSlowDisk(t *testing.T) {
	t.Parallel()
	var d disks
	c := startCluster(t, 3, d.fit)
	old := c.leader().self.ID
	slow := c.node(c.others(old)[0])
	d[slow.self.ID].Store(true)
	c.kill(old)
	c.commitUntil("a", func() bool { return slow.Status().SlowDisk && len(slow.journal.list()) > 0 })
}

func TestSlowLeaderHandsOver(t *testing.T) {
	t.Parallel()
	var d disks
	// With no timer that a slow write could trip, the leader goes only of its own accord.
	c := startCluster(t, 3, func(cfg *Config) { d.fit(cfg); cfg.Timeout = slowWrite * 4 / 5 })
	slow := c.leader().self.ID
	d[slow].Store(true)
	finish := c.load()
	c.leader(c.others(slow)...)
	d[slow].Store(false)
	finish()
}

func TestSuccessorIsOneWithRoomOnItsDisk(t *testing.T) {
	t.Parallel()
	for _, full := range []int32{2, 3} {
		c := startCluster(t, 3, noTimers)
		c.makeLead(1)
		c.kill(full)
		c.start(full, fullDisk).says(t, "too little free disk space on this node")
		c.commit("a")
		c.holds("a")
		leader := c.node(1)
		eventually(t, func() error {
			if leader.role.Current().Health(c.node(full).self).Shortage == "" {
				return errors.New("the leader does not know of the full disk")
			}
			return nil
		})
		must(t, leader.TransferLeadership(t.Context(), NoNode))
		if next := c.leader(2, 3).self.ID; next == full {
			t.Errorf("node %d took over with a full disk", next)
		}
	}
}

func TestNobodyIsReadyWhileAMajorityOfTheDisksIsFull(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 3, quick)
	sound := c.start(1)
	c.start(2, fullDisk)
	c.start(3, fullDisk)
	for _, id := range c.running() {
		c.node(id).says(t, fmt.Sprintf("MiB free and needs %d MiB", math.MaxInt64/2>>20))
	}
	eventually(t, func() error {
		if err := c.leader().commit("refused"); !errors.Is(err, ErrDiskFull) {
			return fmt.Errorf("a commit gave: %w", err)
		}
		return nil
	})
	c.kill(2)
	c.start(2)
	c.commit("a")
	eventually(t, func() error {
		if s := sound.Status(); !s.Ready {
			return errors.New(s.Reason)
		}
		return nil
	})
}

func TestNoWriteIsAcknowledgedIntoADeletedDirectory(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, nil)
	n := c.leader()
	c.wipe(1)
	wantError(t, n.commit("a"), ErrControllerMoved)
	wantText(t, n.awaitFatal(t), "has been deleted or replaced")
}

func TestIdleNodeNoticesItsDeletedDirectory(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, nil)
	c.leader()
	c.wipe(1)
	wantText(t, c.node(1).awaitFatal(t), "has been deleted or replaced")
}
