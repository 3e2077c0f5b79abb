package check

import (
	"math/bits"
	"slices"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

// limits are the times that a quorum may take under one condition. docs/testing.md states them.
type limits struct {
	majority bool // that runs, can reach itself and can write its disks

	adapt  time.Duration // to a new condition: to notice it, elect a leader or hand over
	commit time.Duration // a write, from then on
	notice time.Duration // for a node to see that it is no longer ready
}

func limitsUnder(c history.Condition, timers history.Timers) limits {
	var slowestSync, delay, hang time.Duration
	for _, n := range c.Nodes {
		slowestSync, delay = max(slowestSync, n.Sync), max(delay, n.Delay)
		if n.Hung {
			hang = timers.Disk
		}
	}
	// A slow disk outside the best majority may delay the change of leader, and no write after it.
	sync, majority := bestMajority(c.Nodes)
	if !majority {
		sync = slowestSync
	}
	size := time.Duration(timers.Partitions) * 5 * time.Microsecond
	return limits{
		majority: majority,
		adapt:    16*timers.Raft + 24*sync + 8*slowestSync + 16*delay + hang + size,
		commit:   12*timers.Raft + 16*sync + 16*delay + size,
		notice:   12*timers.Raft + 8*slowestSync + hang,
	}
}

// bestMajority finds the sound majority whose slowest sync is the quickest, and returns that sync.
func bestMajority(nodes []history.NodeCondition) (sync time.Duration, found bool) {
	var syncs []time.Duration
	for set := range uint(1) << len(nodes) {
		if bits.OnesCount(set) != len(nodes)/2+1 {
			continue
		}
		var members []history.NodeCondition
		var slowest time.Duration
		for i, n := range nodes {
			if set&(1<<i) != 0 {
				members, slowest = append(members, n), max(slowest, n.Sync)
			}
		}
		if sound(members) {
			syncs = append(syncs, slowest)
		}
	}
	if len(syncs) == 0 {
		return 0, false
	}
	return slices.Min(syncs), true
}

func sound(members []history.NodeCondition) bool {
	for _, n := range members {
		cut := slices.ContainsFunc(members, func(peer history.NodeCondition) bool { return !linked(members, n.ID, peer.ID) })
		if n.Process == 0 || n.Unfit || n.Hung || cut {
			return false
		}
	}
	return true
}

func linked(nodes []history.NodeCondition, a, b int32) bool {
	return !slices.ContainsFunc(nodes, func(n history.NodeCondition) bool {
		return n.ID == a && slices.Contains(n.Cut, b) || n.ID == b && slices.Contains(n.Cut, a)
	})
}
