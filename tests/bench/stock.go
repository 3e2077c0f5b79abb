package main

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/harness"
)

// throughStockBroker measures what a user feels: admin requests that one stock
// broker forwards.
func throughStockBroker(ctx context.Context, t *trial) error {
	return t.withCluster(ctx, layout{}, func(ctx context.Context, c *cluster) error {
		brokers, err := c.quorum.NewBrokers(harness.BrokerConfig{})
		if err != nil {
			return err
		}
		defer brokers.Kill()
		brokers[0].JVM = stockkafka.ProductionJVM("1G")
		if err := brokers.Start(ctx); err != nil {
			return err
		}
		conn, err := client.Dialer{ClientID: "bench"}.Connect(ctx, brokers[0].Address)
		if err != nil {
			return err
		}
		defer conn.Close()
		if err := c.sampleForwardedCreates(ctx, conn); err != nil {
			return err
		}
		return repeat(c.repeats, func() error { return c.sampleForwardedFailover(ctx, conn) })
	})
}

// sampleForwardedCreates goes at a pace that the broker's disk can follow. Unpaced,
// the faster controller would bury its broker in directories.
func (c *cluster) sampleForwardedCreates(ctx context.Context, broker *client.Conn) error {
	const period = 100 * time.Millisecond
	churner := c.newChurner(broker, 1, 1)
	var creates sampler
	paced := []sender{func() error {
		start := time.Now()
		err := churner.send()
		if churner.exists {
			creates.add(time.Since(start))
		}
		time.Sleep(period/2 - time.Since(start))
		return err
	}}
	if _, err := drive(paced, c.warmup); err != nil {
		return err
	}
	creates.take()
	m := metric{Name: "Through a stock broker: create a topic", Unit: "ms"}
	return repeat(c.repeats, func() error {
		for {
			if _, err := drive(paced, c.duration); err != nil {
				return err
			}
			if latencies := creates.take(); len(latencies) > 0 { // else it fitted only a deletion
				c.record(m, median(latencies))
				return nil
			}
		}
	})
}

func (c *cluster) sampleForwardedFailover(ctx context.Context, broker *client.Conn) error {
	if err := c.quorum.Start(ctx); err != nil {
		return err
	}
	leader, err := c.idleLeader(ctx)
	if err != nil {
		return err
	}
	start := time.Now()
	leader.Kill()
	if err := c.write(ctx, broker); err != nil {
		return err
	}
	c.record(metric{Name: "Through a stock broker: leader killed, until the next create", Unit: "ms"}, millis(time.Since(start)))
	return nil
}
