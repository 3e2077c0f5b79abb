package metadata

import "github.com/controllerd/controllerd/internal/kafka/uuid"

func (s *State) createTopic(id uuid.UUID, name string) error {
	if len(name) > maxNameBytes {
		return faultf("topic %s has a name of %d bytes", id, len(name))
	}
	if !s.topics.add(s.editor, &Topic{ID: id, Name: name, owner: s.editor}) || !s.topics.byName.Set(s.editor, nameKey(name), id[:]) {
		return faultf("topic %q, or its id %s, exists already", name, id)
	}
	s.Counts.Topics++
	return nil
}

// MarkTopic sets what we know of a topic and brokers do not.
type MarkTopic struct {
	Topic   uuid.UUID
	GrownAt Offset
	Queued  *DeleteRequest
}

func (r *MarkTopic) kind() kind   { return kindMarkTopic }
func (r *MarkTopic) offsets() int { return 0 }

func (r *MarkTopic) walk(c *codec) {
	c.topicID(&r.Topic)
	number(c, &r.GrownAt)
	optional(c, &r.Queued, func(q *DeleteRequest) { q.walk(c) })
}

func (r *MarkTopic) apply(s *State) error {
	return s.editTopic(r.Topic, func(t *Topic) error {
		if r.Queued == nil && t.Grace != nil {
			return faultf("topic %q is still in its grace", t.Name)
		}
		t.GrownAt, t.Queued = r.GrownAt, r.Queued
		return nil
	})
}

// RemoveTopic frees a topic's name and turns it into a Deletion, at this
// record's offset, with every replica in ReplicaOffline. Brokers see a
// RemoveTopicRecord.
type RemoveTopic struct {
	Topic   uuid.UUID
	Request DeleteRequest
	// KeepShape gives the Deletion a Shape, which format 1 has no place for.
	KeepShape bool
}

func (r *RemoveTopic) kind() kind {
	if r.KeepShape {
		return kindRemoveShaped
	}
	return kindRemoveTopic
}

func (r *RemoveTopic) offsets() int { return 1 }

func (r *RemoveTopic) walk(c *codec) {
	c.topicID(&r.Topic)
	r.Request.walk(c)
}

func (r *RemoveTopic) apply(s *State) error {
	t := s.Topic(r.Topic)
	if t == nil {
		return faultf("topic %s does not exist", r.Topic)
	}
	s.reindex(t, &Topic{})
	s.topics.remove(s.editor, t.ID)
	s.topics.byName.Delete(s.editor, nameKey(t.Name))
	s.forgetUsage(t.ID)
	s.Counts.Topics--

	emptied := *t // earlier states share t
	for index, p := range t.Partitions() {
		s.countPartition(&emptied, p, -1)
		s.countLeader(p.Leader, -1)
		s.noteMove(PartitionID{t.ID, index}, t.Reassigning() && p.Reassigning(), false)
	}
	deletion := &Deletion{Topic: t.ID, Name: t.Name, Offset: s.End, Request: r.Request, Remaining: replicasByBroker(t)}
	for _, replicas := range deletion.Remaining {
		s.ownLoad(replicas.Broker).Replicas -= len(replicas.Partitions)
	}
	if r.KeepShape {
		deletion.Shape = shapeOf(t, s.Time)
	}
	s.addDeletion(deletion)
	return nil
}
