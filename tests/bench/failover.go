package main

import (
	"context"
	"math/rand/v2"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/tests/harness"
)

func killLeader(ctx context.Context, t *trial) error {
	return failovers(ctx, t, syscall.SIGKILL, metric{Name: "Leader killed, until the next committed write", Unit: "ms", Goal: 100})
}

func freezeLeader(ctx context.Context, t *trial) error {
	return failovers(ctx, t, syscall.SIGSTOP, metric{Name: "Leader frozen (SIGSTOP), the same", Unit: "ms", Goal: 5})
}

func stopLeader(ctx context.Context, t *trial) error {
	return failovers(ctx, t, syscall.SIGTERM, metric{Name: "Leader stopped (SIGTERM), the same", Unit: "ms", Goal: 40})
}

func failovers(ctx context.Context, t *trial, signal syscall.Signal, m metric) error {
	return t.withCluster(ctx, layout{brokers: usualBrokers}, func(ctx context.Context, c *cluster) error {
		if err := c.warmUp(ctx); err != nil {
			return err
		}
		return repeat(c.repeats, func() error {
			if err := c.quorum.Start(ctx); err != nil { // brings back the last victim
				return err
			}
			old, err := c.failOver(ctx, signal, m)
			switch {
			case err != nil:
				return err
			case signal == syscall.SIGSTOP:
				return old.Thaw()
			}
			_ = old.Wait(ctx) // its status only tells of the signal
			return nil
		})
	})
}

// failOver signals the leader of an idle quorum, and records the time until
// another node has committed a write. What the old one still commits does not count.
func (c *cluster) failOver(ctx context.Context, signal syscall.Signal, m metric) (*harness.Node, error) {
	old, err := c.idleLeader(ctx)
	if err != nil {
		return nil, err
	}
	start := time.Now()
	if err := old.Signal(signal); err != nil {
		return nil, err
	}
	for writer := old.Address; writer == old.Address; {
		if err := c.write(ctx, c.client); err != nil {
			return nil, err
		}
		if writer, err = c.client.Leader(ctx); err != nil {
			return nil, err
		}
	}
	c.record(m, millis(time.Since(start)))
	return old, nil
}

// idleLeader returns at a random point in the period of the nodes' timers.
func (c *cluster) idleLeader(ctx context.Context) (*harness.Node, error) {
	if err := c.awaitIdle(ctx); err != nil {
		return nil, err
	}
	if err := c.write(ctx, c.client); err != nil {
		return nil, err
	}
	if err := sleep(ctx, rand.N(500*time.Millisecond)); err != nil {
		return nil, err
	}
	return c.quorum.Leader(ctx)
}

// restart stops all nodes cleanly, and records the time from starting them until
// the first write.
func (c *cluster) restart(ctx context.Context, m metric) error {
	if err := c.quorum.Stop(ctx); err != nil {
		return err
	}
	start := time.Now()
	if err := c.quorum.Launch(ctx); err != nil {
		return err
	}
	if err := c.write(ctx, c.client); err != nil {
		return err
	}
	c.record(m, time.Since(start).Seconds())
	return nil
}
