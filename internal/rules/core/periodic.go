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
		c.limitHistory, c.Brokers.FenceExpired, c.Brokers.Reconcile,
		because("a broker's acknowledgement", c.Brokers.Acknowledge),
		c.Plans.Run,
		because("the end of the reassignments that held a deletion",
			func(d *metadata.Draft, _ time.Time) bool { return c.Deletions.RemoveDue(d) }),
		(&deletion.GraceTimer{Rules: c.Deletions}).Run,
		func(d *metadata.Draft, _ time.Time) bool { return c.Tokens.RemoveExpired(d) },
		because("the periodic election for offline partitions", c.elections(statemachine.AsConfigured, c.UncleanInterval, now)),
	}
	if c.RebalanceInterval > 0 {
		tasks = append(tasks, because("auto.leader.rebalance.enable", c.elections(statemachine.Preferred, c.RebalanceInterval, now)))
	}
	return append(tasks, c.markTime)
}

// because gives a task the reason under which the history shows what it writes.
func because(reason string, task Task) Task {
	return func(d *metadata.Draft, now time.Time) bool {
		d.Because(metadata.Cause{Reason: reason})
		return task(d, now)
	}
}

// limitHistory starts the history once the quorum's format has one.
func (c *Core) limitHistory(d *metadata.Draft, _ time.Time) bool {
	d.LimitHistory(c.HistoryBytes)
	return false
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
