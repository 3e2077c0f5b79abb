package metadata

import (
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Translator turns our records into those that brokers see. What it yields
// depends on the record alone, so every node gives brokers the same log.
type Translator struct {
	state *State // resolves directories; any state that has applied the record
	err   error

	// Reused from record to record.
	partition kraft.Partition
	change    kraft.PartitionChange
	ids       []int32
	dirs      []uuid.UUID
}

// NewTranslator returns a translator for the records that a state has applied.
func NewTranslator(s *State) *Translator {
	return &Translator{state: s, ids: make([]int32, 0, 32)}
}

// Translate calls emit once for each offset that the record takes. What emit
// gets is valid until it returns.
func (t *Translator) Translate(r Record, emit func(kraft.Record)) {
	switch r := r.(type) {
	case *Kafka:
		emit(r.Record)
	case *BeginEpoch:
		leader := []kraft.ReplicaKey{{ID: r.Leader}}
		emit(&kraft.LeaderChange{LeaderID: r.Leader, Voters: leader, GrantingVoters: leader})
	case *RemoveTopic:
		emit(&kraft.RemoveTopic{TopicID: r.Topic})
	case *AddPartitions:
		for i, p := range r.Partitions {
			emit(t.whole(PartitionID{r.Topic, r.First + int32(i)}, p))
		}
	case *ChangePartition:
		if r.Fields != 0 {
			emit(t.changed(r))
		}
	}
}

// Err reports a record that the state cannot have applied, as in a damaged
// snapshot. Nothing that was translated may then be used.
func (t *Translator) Err() error { return t.err }

func (t *Translator) whole(id PartitionID, p Partition) *kraft.Partition {
	t.ids = t.ids[:0]
	t.partition = kraft.Partition{
		TopicID: id.Topic, PartitionID: id.Index,
		Leader: int32(p.Leader), LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch, LeaderRecoveryState: recovery(p),
		Replicas: t.brokers(p), Directories: t.directories(p), ISR: t.members(p, InISR),
		AddingReplicas: t.members(p, Adding), RemovingReplicas: t.members(p, Removing),
	}
	if p.Count(InELR) > 0 {
		t.partition.ELR = t.members(p, InELR)
	}
	if p.Count(LastLeader) > 0 {
		t.partition.LastKnownELR = t.members(p, LastLeader)
	}
	return &t.partition
}

func (t *Translator) changed(r *ChangePartition) *kraft.PartitionChange {
	t.ids, t.change = t.ids[:0], kraft.NewPartitionChange(r.ID.Topic, r.ID.Index)
	c, p := &t.change, r.To
	stated := func(field Field, role Role) []int32 {
		if r.Fields&field == 0 {
			return nil
		}
		return t.members(p, role)
	}
	c.ISR, c.ELR, c.LastKnownELR = stated(FieldISR, InISR), stated(FieldELR, InELR), stated(FieldLastLeader, LastLeader)
	c.AddingReplicas, c.RemovingReplicas = stated(FieldAdding, Adding), stated(FieldRemoving, Removing)
	if r.Fields&FieldLeader != 0 {
		c.Leader = int32(p.Leader)
	}
	if r.Fields&FieldRecovery != 0 {
		c.LeaderRecoveryState = recovery(p)
	}
	if r.Fields&FieldReplicas != 0 {
		c.Replicas = t.brokers(p)
	}
	if r.Fields&FieldDirs != 0 {
		c.Directories = t.directories(p)
	}
	return c
}

func recovery(p Partition) int8 {
	if p.Recovering {
		return kraft.Recovering
	}
	return kraft.Recovered
}

// members is never nil, which in a change would mean that the list stays.
func (t *Translator) members(p Partition, role Role) []int32 {
	start := len(t.ids)
	t.ids = p.AppendMembers(t.ids, role)
	return t.ids[start:]
}

func (t *Translator) brokers(p Partition) []int32 {
	start := len(t.ids)
	t.ids = p.AppendBrokers(t.ids)
	return t.ids[start:]
}

func (t *Translator) directories(p Partition) []uuid.UUID {
	t.dirs = t.dirs[:0]
	for _, r := range p.Replicas {
		if !t.state.declared(r.Dir) {
			t.err, r.Dir = faultf("replica on broker %d is in an undeclared directory", r.Broker), DirLost
		}
		t.dirs = append(t.dirs, t.state.DirID(r.Dir))
	}
	return t.dirs
}
