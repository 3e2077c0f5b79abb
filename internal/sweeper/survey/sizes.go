package survey

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Measure returns the bytes that topics take on the brokers' disks. It leaves out a topic
// if any of its replicas is not told of, as when a broker is down or refuses to say.
func (c *Client) Measure(ctx context.Context, clusterID string, s *metadata.State) map[uuid.UUID]int64 {
	live := slices.DeleteFunc(slices.Clone(s.Brokers()), func(b *metadata.Broker) bool { return !b.Live() })
	shares, _ := gather(ctx, &taking{Client: c, clusterID: clusterID}, live, func(v *visit, b *metadata.Broker) ([]share, error) {
		return v.askSizes(ctx, s, b.ID)
	})
	sizes, replicas := make(map[uuid.UUID]int64), make(map[uuid.UUID]int)
	for _, share := range shares {
		sizes[share.topic.ID] += share.bytes
		replicas[share.topic.ID] += share.replicas
	}
	for id, measured := range replicas {
		if measured != s.Topic(id).Replicas() {
			delete(sizes, id)
		}
	}
	return sizes
}

// share is what one log directory holds of a topic.
type share struct {
	topic    *metadata.Topic
	replicas int
	bytes    int64
}

// askSizes leaves out the logs that the state does not give the broker, and copies on their way to another directory.
func (v *visit) askSizes(ctx context.Context, s *metadata.State, broker metadata.BrokerID) (shares []share, err error) {
	resp, err := ask[*kmsg.DescribeLogDirsResponse](ctx, v, new(kmsg.DescribeLogDirsRequest), 1, 4)
	if err != nil {
		return nil, err
	}
	for _, dir := range resp.Dirs {
		for _, topic := range dir.Topics {
			held := share{topic: s.TopicNamed(topic.Topic)}
			for _, p := range topic.Partitions {
				if !p.IsFuture && p.Size >= 0 && held.topic.Has(p.Partition) && held.topic.Partition(p.Partition).Replica(broker) != nil {
					held.replicas++
					held.bytes += p.Size
				}
			}
			if held.replicas > 0 {
				shares = append(shares, held)
			}
		}
	}
	return shares, nil
}
