package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
)

func churn(ctx context.Context, t *trial) error {
	many := metric{Name: "Creates and deletes of 3x3 topics, 64 clients", Unit: perSecond, Goal: 4}
	one := metric{Name: "Creates and deletes of 3x3 topics, one client", Unit: "ms", Goal: 2}
	return t.withCluster(ctx, layout{brokers: usualBrokers}, func(ctx context.Context, c *cluster) error {
		if err := c.warmUpFor(ctx, c.warmup); err != nil {
			return err
		}
		clients, err := c.churners(ctx, 64)
		if err != nil {
			return err
		}
		if err := c.sample(ctx, many, clients, func(o outcome) float64 { return o.perSecond }); err != nil {
			return err
		}
		if err := c.awaitIdle(ctx); err != nil {
			return err
		}
		return c.sample(ctx, one, clients[:1], medianLatency)
	})
}

func (c *cluster) churners(ctx context.Context, count int) (clients []sender, err error) {
	for range count {
		conn, err := c.dialLeader(ctx)
		if err != nil {
			return nil, err
		}
		clients = append(clients, c.newChurner(conn, 3, 3).send)
	}
	return clients, nil
}

// churner creates a topic and deletes it again, by turns. Each has a new name.
type churner struct {
	conn    *client.Conn
	newName func() string
	exists  bool
	create  kmsg.CreateTopicsRequest
	created createReply
	remove  kmsg.DeleteTopicsRequest
	removed kmsg.DeleteTopicsResponse
}

func (c *cluster) newChurner(conn *client.Conn, partitions int32, replicas int16) *churner {
	ch := &churner{conn: conn, newName: c.newName, create: kmsg.NewCreateTopicsRequest(), remove: kmsg.NewDeleteTopicsRequest()}
	ch.create.Topics = []kmsg.CreateTopicsRequestTopic{{NumPartitions: partitions, ReplicationFactor: replicas}}
	ch.remove.Topics = []kmsg.DeleteTopicsRequestTopic{{Topic: &ch.create.Topics[0].Topic}}
	return ch
}

func (c *churner) send() error {
	c.exists = !c.exists
	if c.exists {
		c.create.Topics[0].Topic = c.newName()
		return createTopics(c.conn, &c.create, &c.created)
	}
	if err := c.conn.RequestInto(context.Background(), &c.remove, &c.removed); err != nil {
		return err
	}
	if len(c.removed.Topics) != 1 {
		return fmt.Errorf("%d answers to the deletion of one topic", len(c.removed.Topics))
	}
	return kerr.ErrorForCode(c.removed.Topics[0].ErrorCode)
}

func createTopics(conn *client.Conn, req *kmsg.CreateTopicsRequest, reply *createReply) error {
	if err := conn.RequestInto(context.Background(), req, reply); err != nil {
		return err
	}
	if reply.refusal == nil && reply.topics != len(req.Topics) {
		return fmt.Errorf("%d answers to the creation of %d topics", reply.topics, len(req.Topics))
	}
	return reply.refusal
}

// createReply reads only the error codes of a CreateTopics response. Decoding
// each topic's 37 configs would take a core's share from the nodes.
type createReply struct {
	kmsg.CreateTopicsResponse
	topics  int
	refusal error
}

// ReadFrom implements kmsg.Response.
func (c *createReply) ReadFrom(body []byte) error {
	const version = 7
	if c.Version != version {
		return fmt.Errorf("only CreateTopics v%d is expected", version)
	}
	r := &kbin.Reader{Src: body}
	skipString := func() { r.Span(max(int(r.Uvarint())-1, 0)) }
	r.Int32() // throttle time
	c.topics, c.refusal = int(r.CompactArrayLen()), nil
	for range c.topics {
		name := r.UnsafeCompactString()
		r.Uuid()
		if code := r.Int16(); code != 0 {
			c.refusal = fmt.Errorf("create %s: %w", name, kerr.ErrorForCode(code))
		}
		skipString()  // message
		r.Span(4 + 2) // partitions, replicas
		for range r.CompactArrayLen() {
			skipString() // name
			skipString() // value
			r.Span(3)    // read-only, source, sensitive
			kmsg.SkipTags(r)
		}
		kmsg.SkipTags(r)
	}
	return r.Complete()
}
