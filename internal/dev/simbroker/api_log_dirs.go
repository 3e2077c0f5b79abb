package simbroker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// MessageBytes is what each pretended message takes on a disk.
const MessageBytes = 100

// describeLogDirs shows every replica in one directory. A request with no list of topics asks for all.
func (d describer) describeLogDirs(req *kmsg.DescribeLogDirsRequest) kmsg.Response {
	wanted := map[TopicPartition]bool{}
	for _, topic := range req.Topics {
		for _, index := range topic.Partitions {
			wanted[TopicPartition{topic.Topic, index}] = true
		}
	}
	dir := kmsg.DescribeLogDirsResponseDir{Dir: "/simulated", TotalBytes: -1, UsableBytes: -1}
	for name, topic := range d.Topics {
		answer := kmsg.DescribeLogDirsResponseDirTopic{Topic: name}
		for index, p := range topic.Partitions {
			id := TopicPartition{name, int32(index)}
			if slices.Contains(p.Replicas, d.config.ID) && (req.Topics == nil || wanted[id]) {
				log := d.config.Activity.log(id)
				answer.Partitions = append(answer.Partitions, kmsg.DescribeLogDirsResponseDirTopicPartition{
					Partition: id.Partition, Size: (log.end - log.start) * MessageBytes,
				})
			}
		}
		if len(answer.Partitions) > 0 {
			dir.Topics = append(dir.Topics, answer)
		}
	}
	return &kmsg.DescribeLogDirsResponse{Dirs: []kmsg.DescribeLogDirsResponseDir{dir}}
}
