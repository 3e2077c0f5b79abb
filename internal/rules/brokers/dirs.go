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

// failDirs takes the replicas in some of a broker's directories offline (KIP-858).
func (r *Rules) failDirs(d *metadata.Draft, b *metadata.Broker, failed []uuid.UUID) {
	r.Log.Error("log directories of a broker have failed", "broker", b.ID, "directories", failed)
	// Kafka's record cannot say that none is left, but such a broker stops.
	if left := slices.DeleteFunc(slices.Clone(b.Dirs), func(dir uuid.UUID) bool { return slices.Contains(failed, dir) }); len(left) > 0 {
		amend(d, b, kraft.BrokerRegistrationChange{LogDirs: left})
	}
	r.changeStatus(d, b.ID, func(s *metadata.BrokerStatus) { s.FailedDirs = append(s.FailedDirs, failed...) })
}

// AssignDirs returns the function that decides an AssignReplicasToDirs request
// (KIP-858), a slice at a time. Any goroutine may call it.
func AssignDirs(req *kmsg.AssignReplicasToDirsRequest, resp *kmsg.AssignReplicasToDirsResponse) func(*Rules, *metadata.Draft) bool {
	assignments := listAssignments(req, resp)
	items := metadata.NewItems(len(assignments))
	return func(r *Rules, d *metadata.Draft) bool {
		b, err := d.BrokerAt(metadata.BrokerID(req.BrokerID), req.BrokerEpoch)
		if err != nil {
			resp.ErrorCode, resp.Directories = request.Code(err), nil
			return true
		}
		return items.DecideEach(d, func(i int) {
			a := assignments[i]
			id := metadata.PartitionID{Topic: *a.topic, Index: a.result.Partition}
			a.result.ErrorCode = request.Code(r.assignDir(d, b.ID, id, *a.dir))
		})
	}
}

// assignment is one replica of a request, and its place in the response.
type assignment struct {
	dir, topic *[16]byte
	result     *kmsg.AssignReplicasToDirsResponseDirectoryTopicPartition
}

func listAssignments(req *kmsg.AssignReplicasToDirsRequest, resp *kmsg.AssignReplicasToDirsResponse) (assignments []assignment) {
	for _, dir := range req.Directories {
		dirResult := kmsg.AssignReplicasToDirsResponseDirectory{ID: dir.ID}
		for _, topic := range dir.Topics {
			results := make([]kmsg.AssignReplicasToDirsResponseDirectoryTopicPartition, len(topic.Partitions))
			for i, p := range topic.Partitions {
				results[i].Partition = p.Partition
				assignments = append(assignments, assignment{&dir.ID, &topic.TopicID, &results[i]})
			}
			dirResult.Topics = append(dirResult.Topics,
				kmsg.AssignReplicasToDirsResponseDirectoryTopic{TopicID: topic.TopicID, Partitions: results})
		}
		resp.Directories = append(resp.Directories, dirResult)
	}
	return assignments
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
