package views

import (
	"cmp"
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
	view, err := listPartitions(r.partitionFilter(s, q.PartitionFilter), q.Topic, q.Query)
	r.addProtection(s, &view.Topic)
	return view, err
}

func listPartitions(f partitionFilter, topic string, q adminapi.Query) (adminapi.Partitions, error) {
	p, err := newPager[int32, adminapi.Partition]("partitions", q)
	if err := cmp.Or(err, f.check()); err != nil {
		return adminapi.Partitions{}, err
	}
	t := f.state.TopicNamed(topic)
	if t == nil {
		return adminapi.Partitions{}, request.Refuse(kerr.UnknownTopicOrPartition, "There is no topic %.249q.", topic)
	}
	minISR, excluded := t.Config.MinISR(f.defaultMinISR), f.excludes(t)
	for from := range p.passes(f.ranks()...) {
		for index := from; !excluded && t.Has(index) && !p.endsAt(index); index++ {
			if partition := t.Partition(index); f.passes(partition, minISR) && p.takes(rankOf(t, partition, minISR)) {
				p.add(describePartition(f.state, index, partition), 0)
			}
		}
	}
	return adminapi.Partitions{Topic: describeTopic(f.state, t, f.defaultMinISR), Page: p.Page}, nil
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
