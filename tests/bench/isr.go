package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
)

func isrChanges(ctx context.Context, t *trial) error {
	const perRequest = 200
	m := metric{Name: "ISR changes: 6 brokers, 200 partitions a request", Unit: perSecond, Goal: 5}
	return t.withCluster(ctx, layout{brokers: usualBrokers}, func(ctx context.Context, c *cluster) error {
		var clients []sender
		for leader := range c.fleet {
			f, err := c.newFlapper(ctx, leader, perRequest)
			if err != nil {
				return err
			}
			clients = append(clients, f.send)
		}
		if _, err := drive(clients, c.warmup); err != nil {
			return err
		}
		return c.sample(ctx, m, clients, func(o outcome) float64 { return o.perSecond * perRequest })
	})
}

// flapper plays a broker that drops the last replica from the ISR of each of its
// partitions and takes it back, by turns.
type flapper struct {
	conn     *client.Conn
	replicas []kmsg.AlterPartitionRequestTopicPartitionNewEpochISR
	shrunk   bool
	req      kmsg.AlterPartitionRequest
	resp     kmsg.AlterPartitionResponse
}

// newFlapper creates a topic that c.fleet[leader] leads.
func (c *cluster) newFlapper(ctx context.Context, leader, partitions int) (*flapper, error) {
	conn, err := c.dialLeader(ctx)
	if err != nil {
		return nil, err
	}
	f := &flapper{conn: conn}
	var ids []int32
	for i := range 3 {
		b := c.fleet[(leader+i)%len(c.fleet)]
		ids = append(ids, b.ID())
		f.replicas = append(f.replicas, kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: b.ID(), BrokerEpoch: b.Status().Epoch})
	}
	topic := kmsg.CreateTopicsRequestTopic{Topic: c.newName(), NumPartitions: -1, ReplicationFactor: -1}
	var changes []kmsg.AlterPartitionRequestTopicPartition
	for p := range int32(partitions) {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: p, Replicas: ids})
		changes = append(changes, kmsg.AlterPartitionRequestTopicPartition{Partition: p})
	}
	create := kmsg.NewCreateTopicsRequest()
	create.Topics = append(create.Topics, topic)
	created, err := create.RequestWith(ctx, conn)
	if err != nil {
		return nil, err
	}
	f.req.BrokerID, f.req.BrokerEpoch = f.replicas[0].BrokerID, f.replicas[0].BrokerEpoch
	f.req.Topics = []kmsg.AlterPartitionRequestTopic{{TopicID: created.Topics[0].TopicID, Partitions: changes}}
	return f, kerr.ErrorForCode(created.Topics[0].ErrorCode)
}

func (f *flapper) send() error {
	isr, changes := f.replicas, f.req.Topics[0].Partitions
	f.shrunk = !f.shrunk
	if f.shrunk {
		isr = isr[:len(isr)-1]
	}
	for i := range changes {
		changes[i].NewEpochISR = isr
	}
	if err := f.conn.RequestInto(context.Background(), &f.req, &f.resp); err != nil {
		return err
	}
	if f.resp.ErrorCode != 0 {
		return fmt.Errorf("AlterPartition: %w", kerr.ErrorForCode(f.resp.ErrorCode))
	}
	if len(f.resp.Topics) != 1 || len(f.resp.Topics[0].Partitions) != len(changes) {
		return fmt.Errorf("AlterPartition did not answer for all %d partitions", len(changes))
	}
	for i := range changes {
		changes[i].PartitionEpoch++
		answer := &f.resp.Topics[0].Partitions[i]
		if answer.ErrorCode != 0 || len(answer.ISR) != len(isr) || answer.PartitionEpoch != changes[i].PartitionEpoch {
			return fmt.Errorf("AlterPartition did not change the ISR: %+v", *answer)
		}
	}
	return nil
}
