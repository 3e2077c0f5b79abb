package survey

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/metadata"
)

const (
	// partitionsPerRequest keeps a request to about a second of a broker's time.
	partitionsPerRequest = 20_000

	latest, earliest = -1, -2
	// debuggingReplica is told the log's end, where a consumer is told the high
	// watermark. That stands still below min.insync.replicas, while writes with
	// acks=1 go on.
	debuggingReplica = -2
)

// partition is one to ask about, with the place for the answer.
type partition struct {
	topic *metadata.Topic
	index int32
	log   *inactivity.Log
}

// divide gives each partition to its leader.
func (t *taking) divide(topics []*metadata.Topic) map[metadata.BrokerID][]partition {
	led := make(map[metadata.BrokerID][]partition)
	for _, topic := range topics {
		logs := make([]inactivity.Log, topic.Size())
		t.survey.Logs[topic.ID] = logs
		for index, p := range topic.Partitions() {
			led[p.Leader] = append(led[p.Leader], partition{topic, index, &logs[index]})
		}
	}
	return led
}

// askLogs asks for the starts before the ends, so that a log whose start
// equals its end was truly empty.
func (v *visit) askLogs(ctx context.Context, led []partition) error {
	for batch := range slices.Chunk(led, partitionsPerRequest) {
		starts, err := v.listOffsets(ctx, batch, earliest)
		if err != nil {
			return err
		}
		ends, err := v.listOffsets(ctx, batch, latest)
		if err != nil {
			return err
		}
		for _, p := range batch {
			name := partitionName{p.topic.Name, p.index}
			start, hasStart := starts[name]
			end, hasEnd := ends[name]
			*p.log = inactivity.Log{Start: start, End: end, Known: hasStart && hasEnd}
		}
	}
	return nil
}

type partitionName struct {
	topic string
	index int32
}

// listOffsets leaves out the partitions that the broker refuses. It refuses
// those whose leader epoch is not ours, so only the true leader answers.
func (v *visit) listOffsets(ctx context.Context, batch []partition, position int64) (map[partitionName]int64, error) {
	req := &kmsg.ListOffsetsRequest{ReplicaID: debuggingReplica, TimeoutMillis: int32(patience.Milliseconds())}
	for i, p := range batch {
		if i == 0 || p.topic.ID != batch[i-1].topic.ID {
			req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: p.topic.Name})
		}
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.ListOffsetsRequestTopicPartition{
			Partition: p.index, CurrentLeaderEpoch: p.topic.Partition(p.index).LeaderEpoch, Timestamp: position,
		})
	}
	resp, err := ask[*kmsg.ListOffsetsResponse](ctx, v, req, 4, 10)
	if err != nil {
		return nil, err
	}
	offsets := make(map[partitionName]int64, len(batch))
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode == 0 && p.Offset >= 0 {
				offsets[partitionName{topic.Topic, p.Partition}] = p.Offset
			}
		}
	}
	return offsets, nil
}
