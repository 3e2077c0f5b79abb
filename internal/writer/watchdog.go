package writer

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/raftnode"
)

// The watchdog counts ticks and not time, so that a process which has stood still
// is not taken for a writer that is stuck.
const (
	watchTick = 250 * time.Millisecond
	// No sound turn comes near stuckTicks: large work is decided in slices.
	stuckTicks = int(5 * time.Second / watchTick)
	fatalTicks = int(time.Minute / watchTick)
)

var errStuck = errors.New("the writer has been stuck in one decision for a minute; this is a bug")

// watchdog tells a writer that is stuck from one that waits for work or for Raft.
type watchdog struct {
	// steps is odd while the writer works, and grows whenever it starts or stops.
	steps atomic.Uint64
	stuck atomic.Bool
}

// work marks the writer as busy, and wait as waiting. They alternate.
func (w *watchdog) work() { w.steps.Add(1) }
func (w *watchdog) wait() { w.steps.Add(1) }

// watch gives the leadership away while the writer is stuck, and in the end stops
// the node. It returns when the writer has ended, or is stuck and should have.
func (c *Controller) watch(ctx context.Context, ended <-chan struct{}) {
	ticker := time.NewTicker(watchTick)
	defer ticker.Stop()
	var last uint64
	for ticks := 0; ; {
		select {
		case <-ticker.C:
		case <-ended:
			return
		}
		if steps := c.watchdog.steps.Load(); steps != last || steps%2 == 0 {
			last, ticks = steps, 0
		} else {
			ticks++
		}
		c.watchdog.stuck.Store(ticks >= stuckTicks)
		c.config.Raft.SetTrouble(c.trouble())
		switch {
		case ticks < stuckTicks:
		case ctx.Err() != nil:
			return
		case ticks >= fatalTicks:
			c.config.Fatal(errStuck)
		default:
			c.leaveStuckWriter(ctx, ticks == stuckTicks)
		}
	}
}

// leaveStuckWriter hands the leadership to another voter. A lone voter keeps it,
// since its writer may yet finish.
func (c *Controller) leaveStuckWriter(ctx context.Context, first bool) {
	if first {
		c.log.Error("the writer is stuck in one decision, so offering the leadership to another node", "for", watchTick*time.Duration(stuckTicks))
	}
	err := c.config.Raft.TransferLeadership(ctx, raftnode.NoNode)
	if leader := c.Leader(); leader != nil && (err == nil || errors.Is(err, raftnode.ErrNotLeader)) {
		leader.end()
	}
}
