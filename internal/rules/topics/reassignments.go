package topics

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// AlterReassignments decides a request to start or cancel moves, filling in
// the response.
func (r *Rules) AlterReassignments(d *metadata.Draft, req *kmsg.AlterPartitionAssignmentsRequest, resp *kmsg.AlterPartitionAssignmentsResponse) {
	resp.AllowReplicationFactorChange = req.AllowReplicationFactorChange
	for _, topic := range req.Topics {
		results := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: topic.Topic}
		for _, ask := range topic.Partitions {
			result := kmsg.AlterPartitionAssignmentsResponseTopicPartition{Partition: ask.Partition}
			t, err := findPartition(&d.State, topic.Topic, ask.Partition)
			switch {
			case err != nil:
			case ask.Replicas == nil:
				err = r.CancelReassignment(d, t, ask.Partition)
			default:
				err = r.Reassign(d, t, ask.Partition, ask.Replicas, req.Version == 0 || req.AllowReplicationFactorChange)
			}
			result.ErrorCode, result.ErrorMessage = request.Outcome(err)
			results.Partitions = append(results.Partitions, result)
		}
		resp.Topics = append(resp.Topics, results)
	}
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
		return request.Refuse(kerr.InvalidReplicationFactor, "The request forbids changing the replication factor from %d to %d.", width, len(target))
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
		return request.Refuse(kerr.InvalidReplicaAssignment, "Only replicas that the reassignment adds are in sync, so cancelling it needs an unclean election.")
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
