package topics

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// AlterReassignments returns the job that decides a request to start or cancel
// moves (KIP-455), filling in the response.
func AlterReassignments(
	caller request.Caller, req *kmsg.AlterPartitionAssignmentsRequest, resp *kmsg.AlterPartitionAssignmentsResponse,
) Job {
	resp.AllowReplicationFactorChange = req.AllowReplicationFactorChange
	var moves []move
	for _, topic := range req.Topics {
		results := make([]kmsg.AlterPartitionAssignmentsResponseTopicPartition, len(topic.Partitions))
		resp.Topics = append(resp.Topics, kmsg.AlterPartitionAssignmentsResponseTopic{Topic: topic.Topic, Partitions: results})
		for i, ask := range topic.Partitions {
			results[i].Partition = ask.Partition
			moves = append(moves, move{topic.Topic, ask.Replicas, &results[i]})
		}
	}
	repeated := request.Repeated(moves, (*move).key)
	items, mayChangeWidth := metadata.NewItems(len(moves)), req.Version == 0 || req.AllowReplicationFactorChange
	return func(r *Rules, d *metadata.Draft) bool {
		return items.Decide(d, func(dryRun bool) metadata.Batch {
			limits := r.Policy.For(&d.State, caller, dryRun)
			return metadata.Immediate(func(i int) (records int) {
				m := moves[i]
				t, err := findPartition(&d.State, m.topic, m.result.Partition)
				if err == nil && len(m.target) > 0 {
					err = limits.Reassign(t.Name, t.Partition(m.result.Partition), len(m.target))
				}
				start := d.End
				switch {
				case err != nil:
				case dryRun && (repeated[m.key()] || m.mayChange(t)):
					return 1
				case dryRun && m.target != nil: // it is where it should be
				case m.target == nil:
					err = r.CancelReassignment(d, t, m.result.Partition)
				default:
					err = r.Reassign(d, t, m.result.Partition, m.target, mayChangeWidth)
				}
				m.result.ErrorCode, m.result.ErrorMessage = request.Outcome(err)
				return int(d.End - start)
			})
		})
	}
}

// move is one partition of a request. Without a target it cancels.
type move struct {
	topic  string
	target []int32
	result *kmsg.AlterPartitionAssignmentsResponseTopicPartition
}

type partitionName struct {
	topic string
	index int32
}

func (m *move) key() partitionName { return partitionName{m.topic, m.result.Partition} }

// mayChange is false if the partition is at rest, and is to stay as it is.
func (m *move) mayChange(t *metadata.Topic) bool {
	p := t.Partition(m.result.Partition)
	return p.Reassigning() || m.target != nil && (t.Queued != nil || !slices.Equal(m.target, p.AppendBrokers(nil)))
}

// Reassign starts moving a partition that the topic has.
func (r *Rules) Reassign(d *metadata.Draft, t *metadata.Topic, index int32, ids []int32, mayChangeWidth bool) error {
	if t.Queued != nil {
		return request.Refuse(kerr.UnknownTopicOrPartition, "Topic %q is queued for deletion.", t.Name)
	}
	p := t.Partition(index)
	target, err := checkBrokers(&d.State, ids, p)
	if err != nil {
		return err
	}
	if width := len(p.Replicas) - p.Count(metadata.Removing); !mayChangeWidth && width != len(target) {
		return request.Refuse(kerr.InvalidReplicationFactor,
			"The request forbids changing the replication factor from %d to %d.", width, len(target))
	}
	edit := r.Machine.Edit(d, metadata.PartitionID{Topic: t.ID, Index: index})
	edit.Reassign(target)
	edit.Commit()
	return nil
}

// CancelReassignment stops moving a partition that the topic has.
func (r *Rules) CancelReassignment(d *metadata.Draft, t *metadata.Topic, index int32) error {
	if !t.Partition(index).Reassigning() {
		return request.Refuse(kerr.NoReassignmentInProgress, "The partition is not being reassigned.")
	}
	edit := r.Machine.Edit(d, metadata.PartitionID{Topic: t.ID, Index: index})
	if !edit.Revert() {
		return request.Refuse(kerr.InvalidReplicaAssignment,
			"Only replicas that the reassignment adds are in sync, so cancelling it needs an unclean election.")
	}
	edit.Commit()
	return nil
}

// ListReassignments answers which partitions are moving.
func ListReassignments(s *metadata.State, req *kmsg.ListPartitionReassignmentsRequest, resp *kmsg.ListPartitionReassignmentsResponse) {
	add := func(t *metadata.Topic, index int32) {
		if !t.Has(index) || !t.Partition(index).Reassigning() {
			return
		}
		if n := len(resp.Topics); n == 0 || resp.Topics[n-1].Topic != t.Name {
			resp.Topics = append(resp.Topics, kmsg.ListPartitionReassignmentsResponseTopic{Topic: t.Name})
		}
		p, listed := t.Partition(index), &resp.Topics[len(resp.Topics)-1]
		listed.Partitions = append(listed.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{
			Partition: index, Replicas: p.AppendBrokers(nil),
			AddingReplicas: p.AppendMembers(nil, metadata.Adding), RemovingReplicas: p.AppendMembers(nil, metadata.Removing),
		})
	}
	if req.Topics == nil {
		for id := range s.Reassignments(metadata.PartitionID{}) {
			add(s.Topic(id.Topic), id.Index)
		}
	}
	for _, ask := range req.Topics {
		for _, index := range ask.Partitions {
			add(s.TopicNamed(ask.Topic), index)
		}
	}
}
