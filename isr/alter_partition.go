// Package isr decides the ISR changes that partition leaders ask for, and when
// the other brokers hear of them.
//
// A change commits and is answered at once; only its propagation waits. The
// package knows nothing of Raft, sockets or the clock.
package isr

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// Rules decide AlterPartition, and tell the throttle what they wrote.
type Rules struct {
	Machine  *statemachine.Machine
	Throttle *Throttle
}

// AlterPartition decides a leader's whole request (KIP-497) against one draft,
// filling in the response.
func (r Rules) AlterPartition(d *metadata.Draft, req *kmsg.AlterPartitionRequest, resp *kmsg.AlterPartitionResponse) {
	decide := AlterPartition(req, resp)
	d.AtOnce(func(d *metadata.Draft) bool { return decide(r, d) })
}

// AlterPartition returns the function that decides a leader's request, a slice
// at a time. Any goroutine may call it.
func AlterPartition(req *kmsg.AlterPartitionRequest, resp *kmsg.AlterPartitionResponse) func(Rules, *metadata.Draft) (done bool) {
	type place struct{ topic, partition int32 }
	var places []place
	resp.Topics = make([]kmsg.AlterPartitionResponseTopic, len(req.Topics))
	for i, topic := range req.Topics {
		results := make([]kmsg.AlterPartitionResponseTopicPartition, len(topic.Partitions))
		resp.Topics[i] = kmsg.AlterPartitionResponseTopic{TopidID: topic.TopicID, Partitions: results}
		for j := range topic.Partitions {
			places = append(places, place{int32(i), int32(j)})
		}
	}
	items := metadata.NewItems(len(places))
	return func(r Rules, d *metadata.Draft) bool {
		sender, err := d.BrokerAt(metadata.BrokerID(req.BrokerID), req.BrokerEpoch)
		if err != nil {
			resp.ErrorCode, resp.Topics = request.Code(err), nil
			return true
		}
		return items.DecideEach(d, func(i int) {
			at := places[i]
			topic := &req.Topics[at.topic]
			ask, result := &topic.Partitions[at.partition], &resp.Topics[at.topic].Partitions[at.partition]
			result.Partition = ask.Partition
			id := metadata.PartitionID{Topic: topic.TopicID, Index: ask.Partition}
			if refusal := r.alter(d, sender.ID, id, ask, result); refusal != nil {
				result.ErrorCode = refusal.Code
			}
		})
	}
}

func (r Rules) alter(d *metadata.Draft, sender metadata.BrokerID, id metadata.PartitionID,
	ask *kmsg.AlterPartitionRequestTopicPartition, result *kmsg.AlterPartitionResponseTopicPartition,
) *kerr.Error {
	t := d.Topic(id.Topic)
	if t == nil {
		return kerr.UnknownTopicID
	} else if !t.Has(id.Index) {
		return kerr.UnknownTopicOrPartition
	}
	before := t.Partition(id.Index)
	if refusal := checkEpochs(before, sender, ask); refusal != nil {
		if refusal == kerr.FencedLeaderEpoch || refusal == kerr.InvalidUpdateVersion {
			r.Throttle.noteStaleLeader()
		}
		return refusal
	}
	members := membersOf(ask)
	if refusal := checkMembers(&d.State, before, members, ask); refusal != nil {
		return refusal
	}
	expands := slices.ContainsFunc(members, func(m int32) bool { return !before.Replica(metadata.BrokerID(m)).Is(metadata.InISR) })

	edit := r.Machine.Edit(d, id)
	edit.Report(members, ask.LeaderRecoveryState == recovering)
	if fields := edit.Commit(); fields != 0 && fields&^(metadata.FieldISR|metadata.FieldELR) == 0 {
		r.Throttle.noteChange(change{partition: id, leader: sender, expands: expands, chained: expands && before.Reported})
	}

	after := d.Topic(id.Topic).Partition(id.Index)
	if after.Leader != sender {
		return kerr.NewLeaderElected // the change ended a reassignment that removes the sender
	}
	result.LeaderID, result.LeaderEpoch, result.PartitionEpoch = int32(after.Leader), after.LeaderEpoch, after.PartitionEpoch
	result.ISR = slices.DeleteFunc(members, func(m int32) bool { return after.Replica(metadata.BrokerID(m)) == nil })
	result.LeaderRecoveryState = ask.LeaderRecoveryState
	return nil
}

const recovering = 1 // the wire value of a leader that has not yet recovered (KIP-704)

// membersOf returns the asked ISR, in a slice of the caller's own.
func membersOf(ask *kmsg.AlterPartitionRequestTopicPartition) []int32 {
	members := append(make([]int32, 0, len(ask.NewISR)+len(ask.NewEpochISR)), ask.NewISR...)
	for _, member := range ask.NewEpochISR {
		members = append(members, member.BrokerID)
	}
	return members
}

func checkEpochs(p metadata.Partition, sender metadata.BrokerID, ask *kmsg.AlterPartitionRequestTopicPartition) *kerr.Error {
	switch {
	case ask.LeaderEpoch > p.LeaderEpoch || ask.PartitionEpoch > p.PartitionEpoch:
		return kerr.NotController // the sender has heard from a later controller
	case ask.LeaderEpoch < p.LeaderEpoch:
		return kerr.FencedLeaderEpoch
	case sender != p.Leader:
		return kerr.InvalidRequest
	case ask.PartitionEpoch < p.PartitionEpoch:
		return kerr.InvalidUpdateVersion
	}
	return nil
}

func checkMembers(s *metadata.State, p metadata.Partition, members []int32, ask *kmsg.AlterPartitionRequestTopicPartition) *kerr.Error {
	for i, member := range members {
		if p.Replica(metadata.BrokerID(member)) == nil || slices.Contains(members[:i], member) {
			return kerr.InvalidRequest
		}
	}
	switch state := ask.LeaderRecoveryState; {
	case !slices.Contains(members, int32(p.Leader)), state < 0, state > recovering:
		return kerr.InvalidRequest
	case state == recovering && (len(members) > 1 || !p.Recovering):
		return kerr.InvalidRequest
	}
	for _, member := range members {
		if !s.CanServe(*p.Replica(metadata.BrokerID(member))) {
			return kerr.IneligibleReplica
		}
	}
	for _, member := range ask.NewEpochISR {
		// Another epoch means that the leader saw an earlier life of the
		// broker catch up, whose log may be gone (KIP-903).
		if member.BrokerEpoch != -1 && member.BrokerEpoch != s.Broker(metadata.BrokerID(member.BrokerID)).Epoch {
			return kerr.IneligibleReplica
		}
	}
	return nil
}
