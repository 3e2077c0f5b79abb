package statemachine

import (
	"slices"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Edit is a change to one partition in the making. Commit completes it with
// whatever follows from it, and writes one record for the whole.
type Edit struct {
	machine *Machine
	draft   *metadata.Draft
	topic   *metadata.Topic
	from    metadata.Partition
	change  metadata.ChangePartition

	election Election
	reported bool              // the partition's leader asked for the edit
	forfeits metadata.BrokerID // may have lost messages, so stays out of the ELR

	room [4]metadata.Replica // spares most edits a second allocation
}

// Edit starts a change to a partition, or returns nil if there is none.
func (m *Machine) Edit(d *metadata.Draft, id metadata.PartitionID) *Edit {
	return new(Edit).start(m, d, id)
}

// start is Machine.Edit in an Edit that may have been used before.
func (e *Edit) start(m *Machine, d *metadata.Draft, id metadata.PartitionID) *Edit {
	t := d.Topic(id.Topic)
	if !t.Has(id.Index) {
		return nil
	}
	*e = Edit{machine: m, draft: d, topic: t, from: t.Partition(id.Index), forfeits: metadata.NoLeader}
	e.change.ID = id
	e.change.To = metadata.Partition{Leadership: e.from.Leadership, Replicas: append(e.room[:0], e.from.Replicas...)}
	return e
}

// NewPartition returns a partition on brokers, of which one at least must be
// active. The active ones form its ISR, and the first of those leads that is not blind.
func (m *Machine) NewPartition(d *metadata.Draft, topic string, index int32, brokers []metadata.BrokerID) metadata.Partition {
	p := metadata.Partition{Replicas: make([]metadata.Replica, len(brokers))}
	p.Leader = metadata.NoLeader
	for i, broker := range brokers {
		r := m.newReplica(d, replicaName{topic, index, broker})
		r.Set(metadata.InISR, r.State == metadata.ReplicaNew)
		if r.Is(metadata.InISR) && (p.Leader == metadata.NoLeader || blind(d, p.Leader) && !blind(d, broker)) {
			p.Leader = broker
		}
		p.Replicas[i] = r
	}
	return p
}

func (m *Machine) newReplica(d *metadata.Draft, name replicaName) metadata.Replica {
	r := metadata.Replica{Broker: name.broker, Dir: metadata.DirUnassigned, State: metadata.ReplicaNew}
	m.step(name, metadata.ReplicaNonExistent, metadata.ReplicaNew)
	broker := d.Broker(name.broker)
	switch len(broker.Dirs) {
	case 0: // it registered before KIP-858
		r.Dir = metadata.DirMigrating
	case 1:
		r.Dir = d.DirRef(broker.Dirs[0])
	}
	if !broker.Active() && m.step(name, r.State, metadata.ReplicaOffline) {
		r.State = metadata.ReplicaOffline
	}
	return r
}

func (e *Edit) name(broker metadata.BrokerID) replicaName {
	return replicaName{e.topic.Name, e.change.ID.Index, broker}
}

// move changes the state of one replica, and reports whether it could.
func (e *Edit) move(broker metadata.BrokerID, to metadata.ReplicaState) bool {
	r := e.change.To.Replica(broker)
	switch {
	case r == nil:
		e.machine.refuse(e.name(broker), metadata.ReplicaNonExistent, to, "only an assignment creates a replica")
		return false
	case to > metadata.ReplicaOffline && isValid(r.State, to):
		e.machine.refuse(e.name(broker), r.State, to, "its partition still needs it")
		return false
	case !e.machine.step(e.name(broker), r.State, to):
		return false
	}
	r.State = to
	if to == metadata.ReplicaOffline {
		awaited := r.Is(metadata.InISR) || r.Is(metadata.InELR) && e.draft.Broker(broker).Forfeits()
		if !awaited && e.from.Replica(broker).Dir == r.Dir {
			e.election = onlyClean // the partition loses nothing that it was waiting for
		}
		e.leaveISR(r)
	}
	return true
}

// leaveISR takes a replica out of the ISR. Without an ELR the last member
// stays, as the only trace of who holds the committed messages.
func (e *Edit) leaveISR(r *metadata.Replica) {
	if e.staysInSync(r) {
		return
	}
	if e.draft.ELREnabled() || e.change.To.Count(metadata.InISR) > 1 {
		r.Set(metadata.InISR, false)
	}
	if e.draft.Broker(r.Broker).Forfeits() {
		e.forfeits = r.Broker
	}
}

// Report takes the ISR and the recovery state that the partition's leader asks
// for. The caller has checked that the members are replicas that can serve.
func (e *Edit) Report(isr []int32, recovering bool) {
	e.reported, e.change.To.Recovering = true, recovering
	for i := range e.change.To.Replicas {
		r := &e.change.To.Replicas[i]
		member := slices.Contains(isr, int32(r.Broker))
		if member && !r.Is(metadata.InISR) && r.State != metadata.ReplicaOnline {
			e.move(r.Broker, metadata.ReplicaOnline)
		}
		r.Set(metadata.InISR, member)
	}
}

// AssignDir records the directory of a replica that the partition has.
func (e *Edit) AssignDir(broker metadata.BrokerID, dir metadata.DirRef) {
	r := e.change.To.Replica(broker)
	if was := r.Dir; was != dir && was != metadata.DirLost && !e.draft.DirOnline(e.draft.Broker(broker), was) {
		e.forfeits = broker // its messages stayed behind on the failed directory
		if e.topic.Suspended() {
			e.leaveISR(r)
		}
	}
	r.Dir = dir
	if e.draft.DirOnline(e.draft.Broker(broker), dir) {
		e.election = onlyClean
	}
	if !e.draft.CanServe(*r) {
		e.move(broker, metadata.ReplicaOffline)
	} else if r.State == metadata.ReplicaOffline {
		e.move(broker, metadata.ReplicaOnline)
	}
}

// Commit writes the edit to the draft, unless it changes nothing, and returns
// the fields of which brokers will hear.
func (e *Edit) Commit() metadata.Field {
	e.finishReassignment()
	e.trackELR()
	e.elect()
	return e.write()
}

// ForgetEligible ends the edit by emptying the ELR and forgetting the last
// leader, whose promise held only under the min.insync.replicas of their time.
func (e *Edit) ForgetEligible() {
	e.clear(metadata.InELR | metadata.LastLeader)
	e.write()
}

func (e *Edit) write() metadata.Field {
	to := &e.change.To
	e.change.Fields = changedFields(e.from, *to)
	if e.change.Fields != 0 {
		to.Reported = e.reported
	} else if slices.Equal(e.from.Replicas, to.Replicas) {
		return 0
	}
	e.draft.Append(&e.change)
	return e.change.Fields
}

var roleFields = [...]struct {
	role  metadata.Role
	field metadata.Field
}{
	{metadata.InISR, metadata.FieldISR},
	{metadata.InELR, metadata.FieldELR},
	{metadata.LastLeader, metadata.FieldLastLeader},
	{metadata.Adding, metadata.FieldAdding},
	{metadata.Removing, metadata.FieldRemoving},
}

func changedFields(from, to metadata.Partition) (fields metadata.Field) {
	if from.Leader != to.Leader {
		fields |= metadata.FieldLeader
	}
	if from.Recovering != to.Recovering {
		fields |= metadata.FieldRecovery
	}
	if !from.SameBrokers(to) {
		fields |= metadata.FieldReplicas | metadata.FieldDirs
	}
	var roles metadata.Role
	for _, before := range from.Replicas {
		after := to.Replica(before.Broker)
		if after == nil {
			// A new leader epoch is what stops the dropped replica's fetches.
			roles, fields = roles|before.Roles, fields|metadata.FieldLeader
			continue
		}
		roles |= before.Roles ^ after.Roles
		if before.Dir != after.Dir {
			fields |= metadata.FieldDirs
		}
	}
	for _, after := range to.Replicas {
		if from.Replica(after.Broker) == nil {
			roles |= after.Roles
		}
	}
	for _, pair := range roleFields {
		if roles&pair.role != 0 {
			fields |= pair.field
		}
	}
	return fields
}
