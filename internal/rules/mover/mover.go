// Package mover runs the reassignments that the controller starts by itself: to
// close and reopen topics, to drain brokers and to rebalance them. It bounds how
// many are under way, takes them back, and throttles them.
//
// It writes records to a draft and knows nothing of Raft, sockets or the clock.
package mover

import (
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// Mover lasts for one draft. Its user finds its own reassignments in the state,
// so a new leader goes on where the last one stopped.
type Mover struct {
	d       *metadata.Draft
	machine *statemachine.Machine
	moving  map[uuid.UUID][]int32
	room    int
}

// New returns a mover with room for so many reassignments.
func New(d *metadata.Draft, machine *statemachine.Machine, room int) *Mover {
	return &Mover{d: d, machine: machine, moving: make(map[uuid.UUID][]int32), room: room}
}

// Adopt counts a reassignment that is under way as the mover's.
func (m *Mover) Adopt(id metadata.PartitionID) {
	m.moving[id.Topic] = append(m.moving[id.Topic], id.Index)
	m.room--
}

// Disown is the reverse of Adopt. It does nothing to a partition that is not the mover's.
func (m *Mover) Disown(id metadata.PartitionID) {
	if i := slices.Index(m.moving[id.Topic], id.Index); i >= 0 {
		m.moving[id.Topic] = slices.Delete(m.moving[id.Topic], i, i+1)
		m.room++
	}
}

// HasRoom reports whether another reassignment may start.
func (m *Mover) HasRoom() bool { return m.room > 0 }

// Moving returns the mover's partitions of a topic, in a slice of the caller's own.
func (m *Mover) Moving(topic uuid.UUID) []int32 { return slices.Clone(m.moving[topic]) }

func (m *Mover) partition(id metadata.PartitionID) metadata.Partition {
	return m.d.Topic(id.Topic).Partition(id.Index)
}

// Start sends a partition to brokers, in place of any reassignment under way.
// Those that have a replica already may be in any state. It never lowers the
// replication factor, so no move of the controller's can break the topic policy.
func (m *Mover) Start(id metadata.PartitionID, target []metadata.BrokerID) error {
	p := m.partition(id)
	if width := len(Destination(p)); len(target) < width {
		return fmt.Errorf("it would go from %d replicas to %d", width, len(target))
	}
	for _, broker := range target {
		if p.Replica(broker) != nil {
			continue
		}
		if err := m.d.CheckAssignable(broker, p); err != nil {
			return err
		}
	}
	edit := m.machine.Edit(m.d, id)
	edit.Reassign(target)
	edit.Commit()
	m.Disown(id)
	if m.partition(id).Reassigning() {
		m.Adopt(id)
	}
	return nil
}

// Cancel ends a reassignment, and puts the replicas that remain back in an order
// of preference, if it names just those. It refuses if only new replicas are known
// to hold every committed message, whatever the topic says of unclean elections.
func (m *Mover) Cancel(id metadata.PartitionID, order []metadata.BrokerID) bool {
	complete := func(r metadata.Replica) bool { return r.Is(metadata.InISR|metadata.InELR) && !r.Is(metadata.Adding) }
	if !slices.ContainsFunc(m.partition(id).Replicas, complete) {
		return false
	}
	edit := m.machine.Edit(m.d, id)
	edit.Revert()
	edit.Commit()
	m.Disown(id)
	if HeadsFor(m.partition(id), order) {
		edit = m.machine.Edit(m.d, id)
		edit.Reassign(order)
		edit.Commit()
	}
	return true
}

// Recall cancels the mover's reassignments of a topic, and reports whether none is left.
func (m *Mover) Recall(topic uuid.UUID) bool {
	for _, index := range m.Moving(topic) {
		m.Cancel(metadata.PartitionID{Topic: topic, Index: index}, nil)
	}
	return len(m.moving[topic]) == 0
}

// Prefer makes a replica the preferred one of a partition at rest, and its leader if it is in sync.
func (m *Mover) Prefer(id metadata.PartitionID, leader metadata.BrokerID) {
	order := Destination(m.partition(id))
	Promote(order, leader)
	edit := m.machine.Edit(m.d, id)
	edit.Reassign(order)
	edit.Elect(statemachine.Preferred)
	edit.Commit()
}

// Promote lets a broker in a list change places with the first.
func Promote(brokers []metadata.BrokerID, leader metadata.BrokerID) {
	i := slices.Index(brokers, leader)
	brokers[0], brokers[i] = leader, brokers[0]
}

// Destination returns the brokers that a partition has once it has stopped moving.
func Destination(p metadata.Partition) []metadata.BrokerID {
	brokers := make([]metadata.BrokerID, 0, len(p.Replicas))
	for _, r := range p.Replicas {
		if !r.Is(metadata.Removing) {
			brokers = append(brokers, r.Broker)
		}
	}
	return brokers
}

// HeadsFor reports whether brokers are a partition's destination, in any order.
func HeadsFor(p metadata.Partition, brokers []metadata.BrokerID) bool {
	return len(p.Replicas)-p.Count(metadata.Removing) == len(brokers) && !slices.ContainsFunc(p.Replicas, func(r metadata.Replica) bool {
		return !r.Is(metadata.Removing) && !slices.Contains(brokers, r.Broker)
	})
}
