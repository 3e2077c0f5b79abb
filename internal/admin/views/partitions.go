package views

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Partitions describes one topic.
func (r *Reader) Partitions(_ context.Context, q adminapi.PartitionQuery) (adminapi.Partitions, error) {
	s, err := r.state()
	if err != nil {
		return adminapi.Partitions{}, err
	}
	view, err := listPartitions(s, r.Rules.Machine.DefaultMinISR(s), q)
	r.addProtection(s, &view.Topic)
	return view, err
}

func listPartitions(s *metadata.State, defaultMinISR int, q adminapi.PartitionQuery) (adminapi.Partitions, error) {
	p, err := newPager[int32, adminapi.Partition]("partitions", q.Query)
	if err != nil {
		return adminapi.Partitions{}, err
	}
	t := s.TopicNamed(q.Topic)
	if t == nil {
		return adminapi.Partitions{}, request.Refuse(kerr.UnknownTopicOrPartition, "There is no topic %.249q.", q.Topic)
	}
	for index := p.start.Key; t.Has(index) && !p.endsAt(index); index++ {
		p.add(describePartition(s, index, t.Partition(index)), 0)
	}
	return adminapi.Partitions{Topic: describeTopic(s, t, defaultMinISR), Page: p.Page}, nil
}

func describePartition(s *metadata.State, index int32, p metadata.Partition) adminapi.Partition {
	partition := adminapi.Partition{
		Index: index, Leader: int32(p.Leader), LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch, Recovering: p.Recovering,
	}
	for _, r := range p.Replicas {
		partition.Replicas = append(partition.Replicas, adminapi.Replica{
			Broker: int32(r.Broker), State: r.State.String(), Directory: s.DirID(r.Dir),
			InISR: r.Is(metadata.InISR), InELR: r.Is(metadata.InELR), Adding: r.Is(metadata.Adding), Removing: r.Is(metadata.Removing),
		})
	}
	return partition
}
