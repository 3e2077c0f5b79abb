package views

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// PartitionQuery asks for a page of one topic's partitions.
type PartitionQuery struct {
	Query
	Topic string `json:"topic"`
}

// Partitions is one topic, and a page of its partitions in order.
type Partitions struct {
	Topic Topic `json:"topic"`
	Page[Partition]
}

// Partition is as committed, so its ISR may be newer than what brokers see.
type Partition struct {
	Index          int32     `json:"index"`
	Leader         int32     `json:"leader"` // -1 if it is offline
	LeaderEpoch    int32     `json:"leader_epoch"`
	PartitionEpoch int32     `json:"partition_epoch"`
	Recovering     bool      `json:"recovering"`
	Replicas       []Replica `json:"replicas"` // in order of preference
}

// Replica is one broker's copy of a partition.
type Replica struct {
	Broker    int32     `json:"broker"`
	State     string    `json:"state"`
	Directory uuid.UUID `json:"directory"`
	InISR     bool      `json:"in_isr"`
	InELR     bool      `json:"in_elr"`
	Adding    bool      `json:"adding"`
	Removing  bool      `json:"removing"`
}

// Partitions describes one topic.
func (r *Reader) Partitions(_ context.Context, q PartitionQuery) (Partitions, error) {
	s, err := r.state()
	if err != nil {
		return Partitions{}, err
	}
	return listPartitions(s, q)
}

func listPartitions(s *metadata.State, q PartitionQuery) (Partitions, error) {
	p, err := newPager[int32, Partition]("partitions", q.Query)
	if err != nil {
		return Partitions{}, err
	}
	t := s.TopicNamed(q.Topic)
	if t == nil {
		return Partitions{}, request.Refuse(kerr.UnknownTopicOrPartition, "There is no topic %.249q.", q.Topic)
	}
	for index := p.start.Key; t.Has(index) && !p.endsAt(index); index++ {
		p.add(describePartition(s, index, t.Partition(index)), 0)
	}
	return Partitions{Topic: describeTopic(s, t), Page: p.Page}, nil
}

func describePartition(s *metadata.State, index int32, p metadata.Partition) Partition {
	partition := Partition{
		Index: index, Leader: int32(p.Leader), LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch, Recovering: p.Recovering,
	}
	for _, r := range p.Replicas {
		partition.Replicas = append(partition.Replicas, Replica{
			Broker: int32(r.Broker), State: r.State.String(), Directory: s.DirID(r.Dir),
			InISR: r.Is(metadata.InISR), InELR: r.Is(metadata.InELR), Adding: r.Is(metadata.Adding), Removing: r.Is(metadata.Removing),
		})
	}
	return partition
}
