package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/tests/harness"
)

const crashTopic = "crash"

// sessionChoice is how long KRaft waits for a dead broker. controllerd keeps its defaults beside each.
type sessionChoice struct {
	name                 string
	goal                 float64
	controllers, brokers harness.Properties
}

var sessionChoices = []sessionChoice{
	{name: "at its defaults", goal: 20},
	{
		name:        "with a 2 s session",
		controllers: harness.Properties{"broker.session.timeout.ms": "2000"},
		brokers:     harness.Properties{"broker.heartbeat.interval.ms": "500"},
	},
}

// crashBroker kills the stock broker that leads a partition of three replicas, while
// a Go and a Java client each write to it a hundred times a second.
func crashBroker(ctx context.Context, t *trial) error {
	switch t.system {
	case controllerd:
		return t.crashes(ctx, sessionChoices[0], sessionChoices)
	case kraftDefault:
		for _, choice := range sessionChoices {
			if err := t.crashes(ctx, choice, []sessionChoice{choice}); err != nil {
				return err
			}
		}
	case kraftNoLinger: // 25 ms are nothing beside a session
	}
	return nil
}

// crashes runs a cluster under one choice, and records its samples in the rows of others.
func (t *trial) crashes(ctx context.Context, choice sessionChoice, rows []sessionChoice) error {
	return t.withCluster(ctx, layout{properties: choice.controllers}, func(ctx context.Context, c *cluster) error {
		brokers, err := c.quorum.NewBrokers(harness.BrokerConfig{
			Count: 3, Properties: choice.brokers.With(harness.Properties{"min.insync.replicas": "2"}),
		})
		if err != nil {
			return err
		}
		defer brokers.Kill()
		for _, b := range brokers {
			b.JVM = stockkafka.ProductionJVM("512M")
		}
		if err := brokers.Start(ctx); err != nil {
			return err
		}
		if err := harness.CreateTopics(ctx, c.client, 1, 3, crashTopic); err != nil {
			return err
		}
		watcher, err := simbroker.New(c.quorum.SimConfig(simbroker.Config{ID: 1000, Observer: true, Light: true, OnRecord: c.fences.see}))
		if err != nil {
			return err
		}
		defer watcher.Kill()
		if err := watcher.Start(); err != nil {
			return err
		}
		observer, err := brokers.Client()
		if err != nil {
			return err
		}
		defer observer.Close()
		return c.withProducers(ctx, brokers, func(producers []*producer) error {
			return repeat(c.repeats, func() error { return c.sampleCrash(ctx, brokers, observer, producers, rows) })
		})
	})
}

func (c *cluster) sampleCrash(ctx context.Context, brokers harness.Brokers, observer *kgo.Client, producers []*producer,
	rows []sessionChoice,
) error {
	const warm, heartbeatInterval = 3 * time.Second, 2 * time.Second
	if err := brokers.Start(ctx); err != nil { // brings back the last victim
		return err
	}
	victim, err := leaderInSync(ctx, brokers, observer)
	if err != nil {
		return err
	}
	steady := time.Now().Add(warm + rand.N(heartbeatInterval))
	for _, p := range producers {
		if err := p.awaitAck(ctx, steady); err != nil {
			return err
		}
	}
	c.fences.victim.Store(victim.ID)
	c.fences.victimFenced.Store(nil)
	killed := time.Now()
	victim.Kill()
	log.Printf("  the process took %v to end", time.Since(killed).Round(time.Millisecond))
	if err := c.awaitFence(ctx); err != nil {
		return err
	}
	for _, row := range rows {
		name := "Broker killed, until brokers read of its fencing; KRaft " + row.name
		c.record(metric{Name: name, Unit: "ms"}, millis(c.fences.victimFenced.Load().Sub(killed)))
	}
	for _, p := range producers {
		resumed, err := p.resumption(ctx, killed)
		if err != nil {
			return err
		}
		for _, row := range rows {
			name := fmt.Sprintf("Broker killed, until the %s client's next write; KRaft %s", p.name, row.name)
			c.record(metric{Name: name, Unit: "ms", Goal: row.goal}, millis(resumed.Sub(killed)))
		}
	}
	return nil
}

// leaderInSync waits until every broker is in the ISR, and returns the leader.
func leaderInSync(ctx context.Context, brokers harness.Brokers, observer *kgo.Client) (leader *harness.Broker, err error) {
	err = harness.Until(ctx, func(ctx context.Context) error {
		req := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(crashTopic)}}}
		resp, err := req.RequestWith(ctx, observer)
		if err != nil {
			return err
		}
		if len(resp.Topics[0].Partitions) == 0 {
			return kerr.UnknownTopicOrPartition
		}
		p := resp.Topics[0].Partitions[0]
		i := slices.IndexFunc(brokers, func(b *harness.Broker) bool { return b.ID == p.Leader })
		if i < 0 || len(p.ISR) < len(brokers) {
			return fmt.Errorf("the partition has the leader %d and the ISR %v", p.Leader, p.ISR)
		}
		leader = brokers[i]
		return nil
	})
	return leader, err
}
