package core

import (
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/topics"
	"github.com/controllerd/controllerd/statemachine"
)

// Task does a slice of work that no request waits on, and reports whether more is left.
type Task func(d *metadata.Draft, now time.Time) (more bool)

func (c *Core) periodicTasks(now time.Time) []Task {
	tasks := []Task{
		c.Brokers.FenceExpired, c.Brokers.Reconcile, c.Brokers.Acknowledge, c.Plans.Run,
		func(d *metadata.Draft, _ time.Time) bool { return c.Deletions.RemoveDue(d) },
		(&deletion.GraceTimer{Rules: c.Deletions}).Run,
		func(d *metadata.Draft, _ time.Time) bool { return c.Tokens.RemoveExpired(d) },
		c.elections(statemachine.AsConfigured, c.UncleanInterval, now),
	}
	if c.RebalanceInterval > 0 {
		tasks = append(tasks, c.elections(statemachine.Preferred, c.RebalanceInterval, now))
	}
	return append(tasks, c.markTime)
}

func (c *Core) elections(kind statemachine.Election, every time.Duration, now time.Time) Task {
	timer := topics.NewElectionTimer(kind, every, now)
	return func(d *metadata.Draft, now time.Time) bool { return timer.Run(c.Machine, d, now) }
}

// markTime writes a NoOp record to a log that has been idle (KIP-835). Brokers
// measure their lag by the latest record, and take snapshots only when one
// arrives. While records are held, one more would release them.
func (c *Core) markTime(d *metadata.Draft, now time.Time) bool {
	_, holding := c.ISR.Throttle.Due()
	if c.MaxIdleInterval > 0 && !holding && d.End == c.end && now.Sub(c.grewAt) >= c.MaxIdleInterval {
		d.Publish(&kraft.NoOp{})
	}
	return false
}

// Idle returns how long the next turn may wait if nothing else happens.
func (c *Core) Idle(now time.Time) time.Duration {
	idle := min(c.Brokers.Sessions.CheckInterval(), deletion.GraceTick)
	if due, holding := c.ISR.Throttle.Due(); holding {
		return min(idle, due.Sub(now))
	}
	if c.MaxIdleInterval > 0 {
		return min(idle, c.MaxIdleInterval-now.Sub(c.grewAt))
	}
	return idle
}
