package brokers

import (
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

const (
	// partitionsPerCheck is how many partitions are looked at between checks of the draft.
	partitionsPerCheck = 64
	// lookupEffort is what finding the next topic or deletion takes from a slice.
	lookupEffort = 64
)

// depart takes a broker out of service. Its replicas go offline first, and the
// record that brokers see comes last, as in KRaft.
func (r *Rules) depart(d *metadata.Draft, b *metadata.Broker, how metadata.Departure) {
	r.changeStatus(d, b.ID, func(s *metadata.BrokerStatus) { s.Leaving = max(s.Leaving, how) })
}

// changeStatus changes a broker's status, and makes its replicas follow. That ends
// in this draft if they are few; otherwise Reconcile carries on.
func (r *Rules) changeStatus(d *metadata.Draft, id metadata.BrokerID, change func(*metadata.BrokerStatus)) {
	r.causes[id] = d.Cause()
	r.reconcile(d, mark(d, id, func(s *metadata.BrokerStatus) {
		s.Reconciling = true
		change(s)
	}), false)
}

// reconcile brings a broker's replicas in line with its state, and reports
// whether it got to the end. Doing any part of it twice changes nothing.
func (r *Rules) reconcile(d *metadata.Draft, b *metadata.Broker, resumed bool) bool {
	p, start := r.progressOf(b), d.End
	if !r.reconcilePartitions(d, b, p) || !r.reconcileDeletions(d, b, p) {
		return false
	}
	awaited := b.Leaving == metadata.Staying && (b.Fenced || b.ShuttingDown)
	if awaited && resumed {
		// The log may end in ISR changes that are being held. This lets them
		// out, so that the offset that the broker waits for can be reached.
		d.Publish(&kraft.NoOp{})
	}
	mark(d, b.ID, func(s *metadata.BrokerStatus) {
		s.Reconciling, s.Unclean, s.Leaving = false, false, metadata.Staying
		if awaited && d.End > start {
			s.ReconciledAt = d.End - 1
		}
	})
	switch {
	case b.Leaving == metadata.ToUnregister:
		d.Publish(&kraft.UnregisterBroker{BrokerID: int32(b.ID), BrokerEpoch: b.Epoch})
		r.Sessions.end(b.ID)
		delete(r.progress, b.ID)
		delete(r.causes, b.ID)
	case b.Leaving == metadata.ToFence && !b.Fenced:
		amend(d, b, kraft.BrokerRegistrationChange{Fenced: kraft.Fence})
		r.backdateFencing(d, b.ID, p)
	}
	return true
}

// backdateFencing lets deletion.Hold reach the topics that were removed between a broker's
// crash and its fencing, if it has read nothing and been given no replica since.
//
// Such a broker starts with metadata in which it still leads. It accepts no connection before it is
// unfenced, but a coordinator writes to its partitions by itself, perhaps past a tail that the crash lost.
func (r *Rules) backdateFencing(d *metadata.Draft, id metadata.BrokerID, p *progress) {
	if r.Seen != nil && !p.coordinates && d.DeletionAwaits(id) {
		mark(d, id, func(s *metadata.BrokerStatus) { s.FencedAt = min(s.FencedAt, max(r.Seen(id)-1, p.grownAt)) })
	}
}

func (r *Rules) reconcilePartitions(d *metadata.Draft, b *metadata.Broker, p *progress) bool {
	var online, offline []statemachine.ReplicaID
	for !p.partitionsEnd && d.Load(b.ID).Replicas > 0 {
		if d.Full() {
			return false
		}
		next, t := d.NextPartition(p.partition)
		if t == nil {
			break
		}
		online, offline = online[:0], offline[:0]
		for end := min(t.Size(), next.Index+partitionsPerCheck); next.Index < end; next.Index++ {
			partition := t.Partition(next.Index)
			replica, id := partition.Replica(b.ID), statemachine.ReplicaID{PartitionID: next, Broker: b.ID}
			if replica == nil {
				continue
			}
			p.grownAt, p.coordinates = max(p.grownAt, t.GrownAt), p.coordinates || strings.HasPrefix(t.Name, "__")
			switch {
			case !d.CanServe(*replica):
				if replica.State != metadata.ReplicaOffline || replica.Is(metadata.InISR|metadata.InELR) {
					offline = append(offline, id)
				}
			case replica.State == metadata.ReplicaOffline || partition.Leader == metadata.NoLeader:
				online = append(online, id)
			}
		}
		p.partition = next
		d.Spend(partitionsPerCheck)
		r.Machine.Change(d, offline, metadata.ReplicaOffline)
		r.Machine.Change(d, online, metadata.ReplicaOnline)
	}
	p.partitionsEnd = true
	return true
}

func (r *Rules) reconcileDeletions(d *metadata.Draft, b *metadata.Broker, p *progress) bool {
	for del := d.NextDeletion(p.deletion); del != nil; del = d.NextDeletion(p.deletion) {
		if d.Full() {
			return false
		}
		p.deletion = del.Offset + 1
		d.Spend(lookupEffort)
		if del.Awaits(b.ID) {
			r.Deletion.Review(d, del)
		}
	}
	return true
}
