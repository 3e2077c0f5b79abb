package metadata

import (
	"cmp"
	"iter"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// topicIndex holds the live topics, and the few of them that await something.
type topicIndex struct {
	topicStore
	byName   cow.Packed                     // ids, by nameKey
	grown    cow.Map[Growth, struct{}]      // topics with a replica in ReplicaNew
	queued   cow.Map[uuid.UUID, struct{}]   // topics whose deletion is queued
	queuedAt cow.Map[queuedTopic, struct{}] // those of them with no grace, by when it was asked for
	graces   cow.Map[graceKey, struct{}]    // the others
	moves    cow.Map[PartitionID, int64]    // when each reassignment began, in Unix ms
	creators creators
}

// PartitionID names a partition.
type PartitionID struct {
	Topic uuid.UUID
	Index int32
}

// Compare orders partitions by topic id, then index.
func (p PartitionID) Compare(other PartitionID) int {
	return cmp.Or(p.Topic.Compare(other.Topic), cmp.Compare(p.Index, other.Index))
}

// Growth is a topic with new replicas, and the offset that acknowledges them.
type Growth struct {
	At    Offset
	Topic uuid.UUID
}

// Compare orders growths by offset.
func (g Growth) Compare(other Growth) int {
	return cmp.Or(g.At.Compare(other.At), g.Topic.Compare(other.Topic))
}

type queuedTopic struct {
	at int64
	id uuid.UUID
}

func (q queuedTopic) Compare(other queuedTopic) int {
	return cmp.Or(cmp.Compare(q.at, other.at), q.id.Compare(other.id))
}

// NextGrowth returns the first topic whose new replicas date from an offset on.
func (s *State) NextGrowth(from Offset) (Growth, bool) {
	g, _, ok := s.topics.grown.Next(Growth{At: from})
	return g, ok
}

// QueuedTopics visits the topics whose deletion waits for a reassignment or a grace.
func (s *State) QueuedTopics() iter.Seq[*Topic] { return s.QueuedTopicsFrom(uuid.UUID{}) }

// QueuedTopicsFrom is QueuedTopics from an id on.
func (s *State) QueuedTopicsFrom(start uuid.UUID) iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		for id := range s.topics.queued.From(start) {
			if !yield(s.Topic(id)) {
				return
			}
		}
	}
}

// QueuedWithoutGrace visits the queued topics whose grace, if they get one, has not begun.
func (s *State) QueuedWithoutGrace() iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		for key := range s.topics.queuedAt.All() {
			if !yield(s.Topic(key.id)) {
				return
			}
		}
	}
}

// OldestQueuedRequest returns the time of the oldest of those, in Unix ms.
func (s *State) OldestQueuedRequest() (int64, bool) {
	oldest, _, ok := s.topics.queuedAt.Next(queuedTopic{})
	return oldest.at, ok
}

// Reassignments visits the partitions under reassignment from a position on,
// with the time at which each began.
func (s *State) Reassignments(from PartitionID) iter.Seq2[PartitionID, time.Time] {
	return func(yield func(PartitionID, time.Time) bool) {
		for id, since := range s.topics.moves.From(from) {
			if !yield(id, time.UnixMilli(since)) {
				return
			}
		}
	}
}

// editTopic lets change alter a private copy of a topic, and keeps the counts
// and indexes that depend on it true.
func (s *State) editTopic(id uuid.UUID, change func(*Topic) error) error {
	t := s.topics.own(s.editor, id)
	if t == nil {
		return faultf("topic %s does not exist", id)
	}
	before := *t
	err := change(t)
	s.reindex(&before, t)
	return err
}

// reindex accounts for a change of a topic. A removed one becomes the zero Topic.
func (s *State) reindex(before, after *Topic) {
	if had, has := before.fresh > 0, after.fresh > 0; had != has || before.GrownAt != after.GrownAt {
		if had {
			s.topics.grown.Delete(s.editor, Growth{before.GrownAt, before.ID})
		}
		if has {
			s.topics.grown.Set(s.editor, Growth{after.GrownAt, after.ID}, struct{}{})
		}
	}
	if before.Queued != nil {
		s.topics.queued.Delete(s.editor, before.ID)
		s.topics.queuedAt.Delete(s.editor, queuedTopic{before.Queued.At, before.ID})
		if before.Grace != nil {
			s.topics.graces.Delete(s.editor, before.graceKey())
		}
		s.Counts.countQueued(before, -1)
	}
	if after.Queued != nil {
		s.topics.queued.Set(s.editor, after.ID, struct{}{})
		if after.Grace == nil {
			s.topics.queuedAt.Set(s.editor, queuedTopic{after.Queued.At, after.ID}, struct{}{})
		} else {
			s.topics.graces.Set(s.editor, after.graceKey(), struct{}{})
		}
		s.Counts.countQueued(after, +1)
	}
}
