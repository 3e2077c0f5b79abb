package statemachine

import (
	"slices"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Reassign starts moving the partition to registered brokers, in place of any
// move under way. The replicas to be removed follow the target, and stay until
// the target can do without them (KIP-455).
func (e *Edit) Reassign(target []metadata.BrokerID) {
	to := &e.change.To
	e.election = onlyClean // or an empty new replica could lead
	replicas := make([]metadata.Replica, 0, len(target)+len(to.Replicas))
	for _, broker := range target {
		if kept := to.Replica(broker); kept != nil {
			kept.Set(metadata.Removing, false)
			replicas = append(replicas, *kept)
			continue
		}
		added := e.machine.newReplica(e.draft, e.name(broker))
		added.Set(metadata.Adding, true)
		replicas = append(replicas, added)
	}
	for _, r := range to.Replicas {
		if !slices.Contains(target, r.Broker) {
			r.Set(metadata.Adding, false)
			r.Set(metadata.Removing, true)
			replicas = append(replicas, r)
		}
	}
	slices.SortFunc(replicas[len(target):], func(a, b metadata.Replica) int { return a.Broker.Compare(b.Broker) })
	to.Replicas = replicas
}

// Revert cancels a reassignment by dropping the replicas that it added. It
// reports false, and changes nothing, if none of the others is known to hold
// every committed message and the topic forbids unclean elections.
func (e *Edit) Revert() bool {
	to := &e.change.To
	safe := slices.ContainsFunc(to.Replicas, func(r metadata.Replica) bool {
		return r.Is(metadata.InISR|metadata.InELR) && !r.Is(metadata.Adding)
	})
	if !safe && !e.UncleanAllowed() {
		return false
	}
	e.drop(metadata.Adding)
	if to.Count(metadata.InISR) == 0 && !e.draft.ELREnabled() {
		to.Replicas[0].Set(metadata.InISR, true)
		e.noteUnclean(to.Replicas[0].Broker)
	}
	return true
}

// Lagging returns the brokers whose replicas must join the ISR before the
// partition's reassignment can end.
func Lagging(p metadata.Partition) (brokers []metadata.BrokerID) {
	// A partition that gets narrower must keep all its target in sync, and any
	// partition needs one member to lead.
	narrows := p.Count(metadata.Removing) > p.Count(metadata.Adding)
	leaderless := !slices.ContainsFunc(p.Replicas, func(r metadata.Replica) bool {
		return r.Is(metadata.InISR) && !r.Is(metadata.Removing)
	})
	for _, r := range p.Replicas {
		if !r.Is(metadata.InISR|metadata.Removing) && (r.Is(metadata.Adding) || narrows || leaderless) {
			brokers = append(brokers, r.Broker)
		}
	}
	return brokers
}

func (e *Edit) finishReassignment() {
	if to := e.change.To; to.Reassigning() && len(Lagging(to)) == 0 {
		e.drop(metadata.Removing)
	}
}

// drop ends the reassignment without the replicas that have a role. Their
// brokers delete them on reading the record, and nothing waits for that.
func (e *Edit) drop(role metadata.Role) {
	to := &e.change.To
	for _, r := range to.Replicas {
		if r.Is(role) {
			dropped := metadata.BrokerReplicas{Broker: r.Broker, State: r.State, Partitions: []int32{e.change.ID.Index}}
			e.machine.Advance(e.topic.Name, dropped, metadata.ReplicaOffline, metadata.ReplicaDeletionStarted,
				metadata.ReplicaDeletionSuccessful, metadata.ReplicaNonExistent)
		}
	}
	to.Replicas = slices.DeleteFunc(to.Replicas, func(r metadata.Replica) bool { return r.Is(role) })
	e.clear(metadata.Adding | metadata.Removing)
}
