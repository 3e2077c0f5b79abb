package brokers

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// failDirs takes the replicas in some of a broker's directories offline.
func (r *Rules) failDirs(d *metadata.Draft, b *metadata.Broker, failed []uuid.UUID) {
	r.Log.Error("log directories of a broker have failed", "broker", b.ID, "directories", failed)
	// Kafka's record cannot say that none is left, but such a broker stops.
	if left := slices.DeleteFunc(slices.Clone(b.Dirs), func(dir uuid.UUID) bool { return slices.Contains(failed, dir) }); len(left) > 0 {
		amend(d, b, kraft.BrokerRegistrationChange{LogDirs: left})
	}
	r.unsettle(d, b.ID, func(s *metadata.BrokerStatus) { s.FailedDirs = append(s.FailedDirs, failed...) })
}

// AssignDirs decides an AssignReplicasToDirs request, filling in the response.
func (r *Rules) AssignDirs(d *metadata.Draft, req *kmsg.AssignReplicasToDirsRequest, resp *kmsg.AssignReplicasToDirsResponse) {
	b, err := d.BrokerAt(metadata.BrokerID(req.BrokerID), req.BrokerEpoch)
	if err != nil {
		resp.ErrorCode = request.Code(err)
		return
	}
	for _, dir := range req.Directories {
		dirResult := kmsg.AssignReplicasToDirsResponseDirectory{ID: dir.ID}
		for _, topic := range dir.Topics {
			result := kmsg.AssignReplicasToDirsResponseDirectoryTopic{TopicID: topic.TopicID}
			for _, p := range topic.Partitions {
				err := r.assignDir(d, b.ID, metadata.PartitionID{Topic: topic.TopicID, Index: p.Partition}, dir.ID)
				result.Partitions = append(result.Partitions,
					kmsg.AssignReplicasToDirsResponseDirectoryTopicPartition{Partition: p.Partition, ErrorCode: request.Code(err)})
			}
			dirResult.Topics = append(dirResult.Topics, result)
		}
		resp.Directories = append(resp.Directories, dirResult)
	}
}

func (r *Rules) assignDir(d *metadata.Draft, broker metadata.BrokerID, id metadata.PartitionID, dir uuid.UUID) error {
	switch t := d.Topic(id.Topic); {
	case t == nil:
		return kerr.UnknownTopicID
	case !t.Has(id.Index):
		return kerr.UnknownTopicOrPartition
	case t.Partition(id.Index).Replica(broker) == nil:
		return kerr.NotLeaderForPartition
	}
	edit := r.Machine.Edit(d, id)
	edit.AssignDir(broker, d.DirRef(dir))
	edit.Commit()
	return nil
}
