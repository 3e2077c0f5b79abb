package main

import (
	"context"
	"strconv"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	goalTopics       = 500_000
	topicsPerRequest = 1000
)

func smallTopics(ctx context.Context, t *trial) error {
	createGoal, memoryGoal := 8.0, 12.0
	if t.topics != goalTopics {
		createGoal, memoryGoal = 0, 0
	}
	return createSmallTopics(ctx, t, "", nil, createGoal, memoryGoal)
}

// configuredTopics gives no two topics the same configs, which is the dearest case.
func configuredTopics(ctx context.Context, t *trial) error {
	retention := 86_400_000
	return createSmallTopics(ctx, t, " and three configs", func() []kmsg.CreateTopicsRequestTopicConfig {
		retention++
		return []kmsg.CreateTopicsRequestTopicConfig{
			{Name: "cleanup.policy", Value: new("delete")},
			{Name: "min.insync.replicas", Value: new("2")},
			{Name: "retention.ms", Value: new(strconv.Itoa(retention))},
		}
	}, 0, 0)
}

func createSmallTopics(ctx context.Context, t *trial, with string, configs configMaker, createGoal, memoryGoal float64) error {
	label := number(float64(t.topics)) + " topics of one partition" + with
	// A topic takes about as much of KRaft's heap as a partition.
	l := layout{brokers: usualBrokers, partitions: 2 * t.topics}
	return repeat(t.largeRepeats, func() error {
		return t.withCluster(ctx, l, func(ctx context.Context, c *cluster) error {
			topics := c.newBulk(t.topics, 1)
			topics.configs = configs
			return inOrder(ctx,
				c.warmUp,
				c.timed(metric{Name: label + ": create all", Unit: "s", Goal: createGoal}, topics.create),
				c.memory(metric{Name: label + ": resident memory", Unit: "MiB", Goal: memoryGoal}),
			)
		})
	})
}
