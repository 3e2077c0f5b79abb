package main

import (
	"context"
	"slices"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/tests/harness"
)

const (
	usualShape = 50 // partitions per topic
	// recordsPerRequest makes a request of 100 topics in the usual shape.
	recordsPerRequest = 100 * (usualShape + 1)
	goalSize          = 1_000_000
)

// bulk is topics of one shape with three replicas, grouped by request.
type bulk struct {
	*cluster
	shape    int
	requests [][]string
	configs  configMaker // nil for none
}

// configMaker returns the configs of the next topic.
type configMaker func() []kmsg.CreateTopicsRequestTopicConfig

func (c *cluster) newBulk(partitions, shape int) bulk {
	names := make([]string, max(partitions/shape, 1))
	for i := range names {
		names[i] = c.newName()
	}
	perRequest := min(max(recordsPerRequest/(shape+1), 1), topicsPerRequest)
	return bulk{cluster: c, shape: shape, requests: slices.Collect(slices.Chunk(names, perRequest))}
}

func (b bulk) create(ctx context.Context) error {
	conn, err := b.dialLeader(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	req := kmsg.CreateTopicsRequest{TimeoutMillis: int32(clusterLifetime.Milliseconds())}
	for _, names := range b.requests {
		req.Topics = req.Topics[:0]
		for _, name := range names {
			topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: int32(b.shape), ReplicationFactor: 3}
			if b.configs != nil {
				topic.Configs = b.configs()
			}
			req.Topics = append(req.Topics, topic)
		}
		if err := createTopics(conn, &req, new(createReply)); err != nil {
			return err
		}
	}
	return nil
}

func (b bulk) delete(ctx context.Context) error {
	conn, err := b.dialLeader(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, names := range b.requests {
		if err := harness.DeleteTopics(ctx, conn, names...); err != nil {
			return err
		}
	}
	return nil
}

// timed returns a step that waits for idle nodes, and records the seconds that work takes.
func (c *cluster) timed(m metric, work func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := c.awaitIdle(ctx); err != nil {
			return err
		}
		defer c.profile(ctx, m, "profile")()
		start := time.Now()
		if err := work(ctx); err != nil {
			return err
		}
		c.record(m, time.Since(start).Seconds())
		return nil
	}
}

func smallCluster(ctx context.Context, t *trial) error {
	memory := metric{Name: "Resident memory of the largest node, 1,000 partitions", Unit: "MiB", Goal: 8}
	restart := metric{Name: "All three started on that state, until the first write", Unit: "s", Goal: 100}
	return repeat(t.repeats, func() error {
		return t.withCluster(ctx, layout{brokers: usualBrokers}, func(ctx context.Context, c *cluster) error {
			return inOrder(ctx,
				c.newBulk(1000, usualShape).create,
				c.memory(memory),
				func(ctx context.Context) error { return c.restart(ctx, restart) },
			)
		})
	})
}

// largeCluster takes one cluster through all six steps, so the broker that was
// shut down stays down for the last three.
func largeCluster(ctx context.Context, t *trial) error {
	at := func(name, unit string, goal float64) metric {
		if t.partitions != goalSize {
			goal = 0
		}
		return metric{Name: number(float64(t.partitions)) + " partitions: " + name, Unit: unit, Goal: goal}
	}
	return repeat(t.largeRepeats, func() error {
		return t.withCluster(ctx, layout{brokers: usualBrokers, partitions: t.partitions}, func(ctx context.Context, c *cluster) error {
			topics := c.newBulk(t.partitions, usualShape)
			return inOrder(ctx,
				c.warmUp,
				c.timed(at("create all", "s", 15), topics.create),
				c.memory(at("resident memory", "MiB", 12)),
				c.timed(at("controlled shutdown of one broker", "s", 25), c.fleet[len(c.fleet)-1].Shutdown),
				func(ctx context.Context) error {
					_, err := c.failOver(ctx, syscall.SIGKILL, at("leader killed, until the next write", "ms", 60))
					return err
				},
				c.awaitIdle,
				func(ctx context.Context) error {
					return c.restart(ctx, at("all three restarted, until the first write", "s", 100))
				},
				c.timed(at("delete all", "s", 15), topics.delete),
			)
		})
	})
}
