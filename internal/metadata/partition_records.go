package metadata

import (
	"fmt"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// PartitionsPerRecord bounds an AddPartitions, so that entries can be cut near
// their intended size.
const PartitionsPerRecord = 8 * chunkSize

// AddPartitions appends partitions to a topic. Brokers see a PartitionRecord
// for each.
type AddPartitions struct {
	Topic      uuid.UUID
	First      int32 // the topic's size so far
	Partitions []Partition

	replicas []Replica // of all that were read
}

func (r *AddPartitions) kind() kind   { return kindAddPartitions }
func (r *AddPartitions) offsets() int { return len(r.Partitions) }

func (r *AddPartitions) walk(c *codec) {
	c.topicID(&r.Topic)
	number(c, &r.First)
	r.walkPartitions(c)
}

func (r *AddPartitions) apply(s *State) error {
	return s.editTopic(r.Topic, func(t *Topic) error {
		if r.First != t.size {
			return faultf("topic %q has %d partitions, so the next is not %d", t.Name, t.size, r.First)
		}
		t.GrownAt = s.End + Offset(len(r.Partitions)) - 1
		return s.addPartitions(t, r)
	})
}

func (s *State) addPartitions(t *Topic, r *AddPartitions) error {
	for i, p := range r.Partitions {
		id := PartitionID{t.ID, r.First + int32(i)}
		if err := p.check(s); err != nil {
			return fmt.Errorf("add %s-%d: %w", t.Name, id.Index, err)
		}
		s.countPartition(t, p, +1)
		s.countLoad(p, +1)
		s.noteMove(id, false, p.Reassigning())
	}
	t.extend(r.Partitions)
	return nil
}

// Field is a set of the parts of a partition that a change tells brokers of.
type Field uint16

// The fields of a PartitionChangeRecord.
const (
	FieldLeader Field = 1 << iota // starts a leader epoch, even for the same leader
	FieldISR
	FieldELR
	FieldLastLeader
	FieldRecovery
	FieldReplicas
	FieldDirs
	FieldAdding
	FieldRemoving
)

// ChangePartition replaces a partition. Brokers see a PartitionChangeRecord,
// unless Fields is empty and only the states of replicas change. The epochs in
// To are not stored: they follow from Fields, as they do on a broker.
type ChangePartition struct {
	ID      PartitionID
	To      Partition
	Fields  Field
	Unclean bool // the new leader may lack committed messages
}

func (r *ChangePartition) kind() kind   { return kindChangePartition }
func (r *ChangePartition) offsets() int { return min(int(r.Fields), 1) }

func (r *ChangePartition) walk(c *codec) {
	c.topicID(&r.ID.Topic)
	number(c, &r.ID.Index)
	number(c, &r.Fields)
	flags(c, &r.Unclean)
	r.To.walk(c)
}

func (r *ChangePartition) apply(s *State) error {
	return s.editTopic(r.ID.Topic, func(t *Topic) error {
		if !t.Has(r.ID.Index) {
			return faultf("topic %q has no partition %d", t.Name, r.ID.Index)
		}
		if err := r.To.check(s); err != nil {
			return fmt.Errorf("change %s-%d: %w", t.Name, r.ID.Index, err)
		}
		from, to := t.Partition(r.ID.Index), r.To
		to.LeaderEpoch, to.PartitionEpoch = from.LeaderEpoch, from.PartitionEpoch+int32(r.offsets())
		if r.Fields&FieldLeader != 0 {
			to.LeaderEpoch++
		}
		if r.Fields&FieldReplicas != 0 {
			t.GrownAt = s.End
		}
		if r.Unclean {
			s.Counts.UncleanElections++
		}
		s.notePartition(t, r, &from)
		s.noteMove(r.ID, from.Reassigning(), to.Reassigning())
		s.countPartition(t, from, -1)
		s.countPartition(t, to, +1)
		s.moveLoad(from, to)
		t.put(r.ID.Index, to)
		return nil
	})
}

func (s *State) noteMove(id PartitionID, was, is bool) {
	if is && !was {
		s.topics.moves.Set(s.editor, id, s.Time)
	} else if was && !is {
		s.topics.moves.Delete(s.editor, id)
	}
}

// OnlineReplicas moves all of one broker's replicas of a topic from ReplicaNew
// to ReplicaOnline, in one record however many they are.
type OnlineReplicas struct {
	Topic  uuid.UUID
	Broker BrokerID
}

func (r *OnlineReplicas) kind() kind   { return kindOnlineReplicas }
func (r *OnlineReplicas) offsets() int { return 0 }

func (r *OnlineReplicas) walk(c *codec) {
	c.topicID(&r.Topic)
	number(c, &r.Broker)
}

func (r *OnlineReplicas) apply(s *State) error {
	return s.editTopic(r.Topic, func(t *Topic) error {
		found := 0
		for i, c := range t.chunks {
			for j, replica := range c.replicas {
				if replica.Broker == r.Broker && replica.State == ReplicaNew {
					t.ownChunk(int32(i)).replicas[j].State = ReplicaOnline
					found++
				}
			}
		}
		s.countReplicas(t, ReplicaNew, -found)
		s.countReplicas(t, ReplicaOnline, +found)
		return nil
	})
}

// DateReassignment restores the time at which a reassignment began.
type DateReassignment struct {
	ID    PartitionID
	Since int64 // Unix ms
}

func (r *DateReassignment) kind() kind   { return kindDateReassignment }
func (r *DateReassignment) offsets() int { return 0 }

func (r *DateReassignment) walk(c *codec) {
	c.topicID(&r.ID.Topic)
	number(c, &r.ID.Index)
	number(c, &r.Since)
}

func (r *DateReassignment) apply(s *State) error {
	if _, ok := s.topics.moves.Get(r.ID); !ok {
		return faultf("partition %d of topic %s is not under reassignment", r.ID.Index, r.ID.Topic)
	}
	s.topics.moves.Set(s.editor, r.ID, r.Since)
	return nil
}
