package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// scale shows whether small requests cost more in a larger cluster. A point that
// fails, for want of memory say, does not stop the others.
func scale(ctx context.Context, t *trial) (failures error) {
	for _, shape := range t.shapes {
		for _, size := range t.sizes {
			failures = errors.Join(failures, scalePoint(ctx, t, size, shape, usualBrokers))
		}
	}
	for _, brokers := range t.brokerCounts {
		failures = errors.Join(failures, scalePoint(ctx, t, t.sizes[0], t.shapes[0], brokers))
	}
	return failures
}

func scalePoint(ctx context.Context, t *trial, size, shape, brokers int) error {
	point := fmt.Sprintf("%s partitions in topics of %s, %d brokers: ", number(float64(size)), number(float64(shape)), brokers)
	// A topic takes about as much of KRaft's heap as a partition.
	return t.withCluster(ctx, layout{brokers: brokers, partitions: size + size/shape}, func(ctx context.Context, c *cluster) error {
		return inOrder(ctx,
			c.warmUp,
			c.timed(metric{Name: point + "create all", Unit: "s"}, c.newBulk(size, shape).create),
			c.memory(metric{Name: point + "resident memory", Unit: "MiB"}),
			func(ctx context.Context) error { return c.sampleWrites(ctx, point) },
			c.awaitIdle,
			func(ctx context.Context) error {
				return c.sampleHeartbeats(ctx, metric{Name: point + "heartbeat", Unit: "ms"})
			},
			func(ctx context.Context) error {
				return c.sampleScrapes(ctx, metric{Name: point + "scrape", Unit: "ms"})
			},
		)
	})
}

func (c *cluster) sampleWrites(ctx context.Context, point string) error {
	churners, err := c.churners(ctx, 1)
	if err != nil {
		return err
	}
	if err := c.sampleWithCost(ctx, point+"one create or delete", churners[0]); err != nil {
		return err
	}
	f, err := c.newFlapper(ctx, 0, 1)
	if err != nil {
		return err
	}
	return c.sample(ctx, metric{Name: point + "one ISR change", Unit: "ms"}, []sender{f.send}, medianLatency)
}

// sampleWithCost records a request's latency, and apart from it the leader's own processor time.
// The latency includes what the simulated brokers take of the same cores.
func (c *cluster) sampleWithCost(ctx context.Context, name string, send sender) error {
	leader, err := c.quorum.Leader(ctx)
	if err != nil {
		return err
	}
	return repeat(c.repeats, func() error {
		before, err := processStat(leader.PID())
		result, driveErr := drive([]sender{send}, c.duration)
		after, afterErr := processStat(leader.PID())
		if err := errors.Join(err, driveErr, afterErr); err != nil {
			return err
		}
		c.record(metric{Name: name, Unit: "ms"}, medianLatency(result))
		c.record(metric{Name: name + ", the leader's processor time", Unit: "ms"},
			1000*(after.CPUTime()-before.CPUTime())/float64(len(result.latencies)))
		return nil
	})
}

func (c *cluster) sampleHeartbeats(ctx context.Context, m metric) error {
	return repeat(c.repeats, func() error {
		c.heartbeats.take()
		if err := sleep(ctx, max(c.duration, 2*c.heartbeat)); err != nil {
			return err
		}
		latencies := c.heartbeats.take()
		if len(latencies) == 0 {
			return errNoHeartbeat
		}
		c.record(m, median(latencies))
		return nil
	})
}

func (c *cluster) sampleScrapes(ctx context.Context, m metric) error {
	if c.system.isKRaft() {
		return nil // KRaft has only JMX
	}
	leader, err := c.quorum.Leader(ctx)
	if err != nil {
		return err
	}
	return repeat(c.repeats, func() error {
		start := time.Now()
		if _, err := leader.Get(ctx, "/metrics"); err != nil {
			return err
		}
		c.record(m, millis(time.Since(start)))
		return nil
	})
}
