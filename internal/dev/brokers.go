package dev

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/client"
)

// OldestRelease is what simulated brokers register as by default. The first
// broker sets a cluster's feature levels, and every later release reads these.
const OldestRelease = "3.9"

const heartbeatInterval = 500 * time.Millisecond

func (c *Cluster) addBrokers() error {
	if c.options.Kafka != "" {
		return c.addStockBrokers()
	}
	for i := range c.options.Brokers {
		b, err := simbroker.New(simbroker.Config{
			ID: int32(i + 1), ClusterID: c.ID, Voters: c.Voters, Listen: c.Ports.broker(i), Release: c.options.Release,
			HeartbeatInterval: heartbeatInterval, Activity: c.Activity, RejoinISR: true, RejoinLimit: c.options.RejoinLimit,
		})
		if err != nil {
			return err
		}
		c.Simulated = append(c.Simulated, b)
		c.members = append(c.members, &member{Member: Member{ID: b.ID(), Kind: KindSimulated, Address: c.Ports.broker(i)}, server: simulated{b}})
	}
	return nil
}

type simulated struct{ *simbroker.Broker }

func (b simulated) launch(context.Context) error         { return b.Start() }
func (b simulated) awaitReady(ctx context.Context) error { return b.AwaitReady(ctx) }
func (b simulated) Stop(ctx context.Context) error       { return b.Shutdown(ctx) }
func (b simulated) Running() bool                        { return b.Status().Phase != simbroker.Stopped }

func (c *Cluster) addStockBrokers() error {
	kafka, err := stockkafka.Open(c.options.Kafka)
	if err != nil {
		return fmt.Errorf("--kafka: %w", err)
	}
	for i := range c.options.Brokers {
		described := Member{ID: int32(i + 1), Kind: KindStock, Address: c.Ports.broker(i)}
		properties := stockkafka.BrokerProperties(described.ID, described.Address, c.options.Brokers).With(c.Voters.Static())
		node := kafka.NewNode(filepath.Join(c.Dir, fmt.Sprintf("broker-%d", described.ID)), c.ID, properties)
		c.members = append(c.members, &member{Member: described, server: stock{node, described}})
	}
	return nil
}

type stock struct {
	*stockkafka.Node
	member Member
}

func (b stock) launch(ctx context.Context) error { return b.Start(ctx) }

func (b stock) awaitReady(ctx context.Context) error {
	return awaitAnswer(ctx, b.Program, b.member.Address, func(ctx context.Context, conn *client.Conn) error {
		resp, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}).RequestWith(ctx, conn)
		if err == nil && !slices.ContainsFunc(resp.Brokers, func(m kmsg.MetadataResponseBroker) bool { return m.NodeID == b.member.ID }) {
			err = errors.New("it is still fenced")
		}
		return err
	})
}
