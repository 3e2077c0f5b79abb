package simbroker

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// The timestamps of ListOffsets that stand for a position.
const (
	latest        = -1
	earliest      = -2
	maxTimestamp  = -3
	earliestLocal = -4
)

func (d describer) listOffsets(req *kmsg.ListOffsetsRequest) kmsg.Response {
	resp := new(kmsg.ListOffsetsResponse)
	for _, topic := range req.Topics {
		answer := kmsg.ListOffsetsResponseTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			answer.Partitions = append(answer.Partitions, d.listOffset(TopicPartition{topic.Topic, p.Partition}, p.Timestamp))
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

// listOffset knows one timestamp per partition, the newest, so a search by time
// finds that message or none.
func (d describer) listOffset(p TopicPartition, timestamp int64) kmsg.ListOffsetsResponseTopicPartition {
	answer := kmsg.ListOffsetsResponseTopicPartition{Partition: p.Partition, Timestamp: -1, Offset: -1, LeaderEpoch: -1}
	topic, log := d.Topics[p.Topic], d.config.Activity.log(p)
	switch {
	case topic == nil || p.Partition < 0 || int(p.Partition) >= len(topic.Partitions):
		answer.ErrorCode = kerr.UnknownTopicOrPartition.Code
	case topic.Partitions[p.Partition].Leader != d.config.ID:
		answer.ErrorCode = kerr.NotLeaderForPartition.Code
	case timestamp == latest:
		answer.Offset = log.end
	case timestamp == earliest || timestamp == earliestLocal:
		answer.Offset = log.start
	case log.start < log.end && (timestamp == maxTimestamp || timestamp >= 0 && timestamp <= log.newest.UnixMilli()):
		answer.Offset, answer.Timestamp = log.newestOffset, log.newest.UnixMilli()
	}
	return answer
}

// describeProducers finds none, since a simulated broker takes no writes.
func (d describer) describeProducers(req *kmsg.DescribeProducersRequest) kmsg.Response {
	resp := new(kmsg.DescribeProducersResponse)
	for _, topic := range req.Topics {
		answer := kmsg.DescribeProducersResponseTopic{Topic: topic.Topic}
		for _, index := range topic.Partitions {
			code := d.listOffset(TopicPartition{topic.Topic, index}, latest).ErrorCode
			answer.Partitions = append(answer.Partitions, kmsg.DescribeProducersResponseTopicPartition{Partition: index, ErrorCode: code})
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (d describer) offsetFetch(req *kmsg.OffsetFetchRequest) kmsg.Response {
	const manyGroups = 8 // the first version that names more than one
	if req.Version < manyGroups {
		return d.offsetFetchOfOneGroup(req)
	}
	resp := new(kmsg.OffsetFetchResponse)
	for _, want := range req.Groups {
		resp.Groups = append(resp.Groups, d.committedOffsets(want))
	}
	return resp
}

func (d describer) offsetFetchOfOneGroup(req *kmsg.OffsetFetchRequest) kmsg.Response {
	want := kmsg.OffsetFetchRequestGroup{Group: req.Group}
	if req.Topics != nil {
		want.Topics = []kmsg.OffsetFetchRequestGroupTopic{}
	}
	for _, topic := range req.Topics {
		want.Topics = append(want.Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: topic.Topic, Partitions: topic.Partitions})
	}
	group := d.committedOffsets(want)
	resp := &kmsg.OffsetFetchResponse{ErrorCode: group.ErrorCode}
	for _, topic := range group.Topics {
		answer := kmsg.OffsetFetchResponseTopic{Topic: topic.Topic}
		for _, p := range topic.Partitions {
			answer.Partitions = append(answer.Partitions, kmsg.OffsetFetchResponseTopicPartition(p))
		}
		resp.Topics = append(resp.Topics, answer)
	}
	return resp
}

func (d describer) committedOffsets(want kmsg.OffsetFetchRequestGroup) kmsg.OffsetFetchResponseGroup {
	answer := kmsg.OffsetFetchResponseGroup{Group: want.Group}
	if !d.coordinates(want.Group) {
		answer.ErrorCode = kerr.NotCoordinator.Code
		return answer
	}
	group, _ := d.config.Activity.group(want.Group)
	if want.Topics == nil {
		want.Topics = committedTopics(group)
	}
	for _, topic := range want.Topics {
		offsets := kmsg.OffsetFetchResponseGroupTopic{Topic: topic.Topic}
		for _, partition := range topic.Partitions {
			offset, committed := group.Committed[TopicPartition{topic.Topic, partition}]
			if !committed {
				offset = -1
			}
			offsets.Partitions = append(offsets.Partitions, kmsg.OffsetFetchResponseGroupTopicPartition{
				Partition: partition, Offset: offset, LeaderEpoch: -1, Metadata: new(""),
			})
		}
		answer.Topics = append(answer.Topics, offsets)
	}
	return answer
}

func committedTopics(group Group) (topics []kmsg.OffsetFetchRequestGroupTopic) {
	byTopic := map[string][]int32{}
	for p := range group.Committed {
		byTopic[p.Topic] = append(byTopic[p.Topic], p.Partition)
	}
	for topic, partitions := range byTopic {
		topics = append(topics, kmsg.OffsetFetchRequestGroupTopic{Topic: topic, Partitions: partitions})
	}
	return topics
}
