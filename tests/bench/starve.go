package main

import (
	"context"
	"errors"
	"log"
	"time"

	"github.com/controllerd/controllerd/tests/harness"
)

// starve shows whether large work holds up small work. Neither system can be
// told to take a snapshot: both do while all is created, and a new broker then
// downloads one.
func starve(ctx context.Context, t *trial) error {
	l := layout{brokers: usualBrokers, partitions: t.partitions, watchFences: true}
	return repeat(t.largeRepeats, func() error {
		return t.withCluster(ctx, l, func(ctx context.Context, c *cluster) error {
			topics := c.newBulk(t.partitions, usualShape)
			return inOrder(ctx,
				c.warmUp,
				c.awaitIdle, c.during("mass creation", topics.create),
				c.awaitIdle, c.during("a new broker's start", c.joinBroker),
				c.awaitIdle, c.killBroker, c.during("a broker's failure", c.awaitFence),
				c.awaitIdle, c.during("mass deletion", topics.delete),
			)
		})
	})
}

// during returns a step that observes work, and what it leaves to the background.
func (c *cluster) during(name string, work func(context.Context) error) func(context.Context) error {
	const heartbeatGoal = 50.0
	label := number(float64(c.partitions)) + " partitions, during " + name
	return func(ctx context.Context) error {
		defer c.profile(ctx, metric{Name: label}, "profile")()
		return c.observe(ctx, label, new(heartbeatGoal), func(ctx context.Context) error { return inOrder(ctx, work, c.awaitTrickle) })
	}
}

// awaitTrickle waits until the log grows by no more than the single creates.
func (c *cluster) awaitTrickle(ctx context.Context) error {
	const window, trickle = 500 * time.Millisecond, 200
	for {
		before := c.fleet[0].Status().Applied
		if err := errors.Join(sleep(ctx, window), harness.CatchUp(ctx, c.client, c.fleet[0])); err != nil {
			return err
		}
		if c.fleet[0].Status().Applied-before < trickle {
			return nil
		}
	}
}

func (c *cluster) joinBroker(ctx context.Context) error {
	b, err := c.addBroker(false)
	if err != nil {
		return err
	}
	if err := b.Start(); err != nil {
		return err
	}
	if err := b.AwaitReady(ctx); err != nil {
		return err
	}
	if b.Status().Snapshots == 0 {
		log.Print("  the new broker was sent the log, and no snapshot")
	}
	return nil
}

// killBroker returns shortly before KRaft's session expires, so that the idle wait
// does not thin out the percentiles. controllerd starts to fence at once.
func (c *cluster) killBroker(ctx context.Context) error {
	const session, margin = 9 * time.Second, 500 * time.Millisecond
	victim := c.fleet[usualBrokers-1]
	c.fences.victim.Store(victim.ID())
	victim.Kill()
	if c.system == controllerd {
		return nil
	}
	return sleep(ctx, session-c.heartbeat-margin)
}

func (c *cluster) awaitFence(ctx context.Context) error {
	return harness.Until(ctx, func(context.Context) error {
		if c.fences.victimFenced.Load() == nil {
			return errors.New("the killed broker is not fenced")
		}
		return nil
	})
}
