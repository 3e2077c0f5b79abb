package metadata

import (
	"iter"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// A small topic has at most so many partitions, and packs into so many bytes.
const (
	smallPartitions = 8
	smallBytes      = 768
)

// topicStore holds the live topics. Small ones come by the million, so they are packed:
// one of a single partition takes about 60 bytes, and none of them is a pointer.
type topicStore struct {
	byID  cow.Packed // each small topic, and an empty value for each other
	large cow.Map[uuid.UUID, *Topic]
	// hot is the topic that was changed last, which the next record most often names too.
	// It outranks what the maps hold for its id, and is put back when another takes its place.
	hot *Topic
}

func idKey(id uuid.UUID) string { return string(id[:]) }

// Topic returns the live topic with an id, or nil.
func (s *State) Topic(id uuid.UUID) *Topic { return s.topics.find(id, 0) }

// find gives a topic that it has to unpack to an owner.
func (ts *topicStore) find(id uuid.UUID, owner cow.Owner) *Topic {
	if ts.hot != nil && ts.hot.ID == id {
		return ts.hot
	}
	if t, ok := ts.large.Get(id); ok {
		return t
	}
	if packed, ok := ts.byID.Get(idKey(id)); ok {
		return new(unpacked).unpack(id, packed, owner)
	}
	return nil
}

// next returns the first topic whose key is not below start, or nil.
func (ts *topicStore) next(start string) *Topic {
	key, packed, ok := ts.byID.Next(start)
	if !ok {
		return nil
	}
	return ts.read(uuid.UUID(key), packed, nil)
}

// read returns the topic for an entry of byID. A small one is unpacked into room, if there is any.
func (ts *topicStore) read(id uuid.UUID, packed []byte, room *unpacked) *Topic {
	if len(packed) == 0 || ts.hot != nil && ts.hot.ID == id {
		return ts.find(id, 0)
	}
	if room == nil {
		room = new(unpacked)
	}
	return room.unpack(id, packed, 0)
}

// Topics visits the live topics in order of id. None may be changed meanwhile.
func (s *State) Topics() iter.Seq2[uuid.UUID, *Topic] { return s.topics.each(nil) }

// each is Topics. Given room, a topic is valid only until the next.
func (ts *topicStore) each(room *unpacked) iter.Seq2[uuid.UUID, *Topic] {
	return func(yield func(uuid.UUID, *Topic) bool) {
		for key, packed := range ts.byID.From("") {
			if id := uuid.UUID(key); !yield(id, ts.read(id, packed, room)) {
				return
			}
		}
	}
}

// NextPartition returns the first partition at or after a position, and its
// topic. The topic is nil when none is left.
func (s *State) NextPartition(from PartitionID) (PartitionID, *Topic) {
	for t := s.topics.next(idKey(from.Topic)); t != nil; t = s.topics.next(idKey(t.ID) + "\x00") {
		if t.ID != from.Topic {
			from = PartitionID{Topic: t.ID}
		}
		if t.Has(from.Index) {
			return from, t
		}
	}
	return from, nil
}

// add reports false if the id is taken.
func (ts *topicStore) add(editor cow.Owner, t *Topic) bool {
	ts.putBack(editor)
	ts.hot = t
	return ts.byID.Set(editor, idKey(t.ID), nil)
}

// own makes a topic the hot one, in a copy that an editor may change. It returns nil if there is none.
func (ts *topicStore) own(editor cow.Owner, id uuid.UUID) *Topic {
	t := ts.find(id, editor)
	if t == nil {
		return nil
	}
	if t != ts.hot {
		ts.putBack(editor)
	}
	if t.owner != editor {
		own := *t
		own.owner, own.chunks = editor, slices.Clone(t.chunks)
		t = &own
	}
	ts.hot = t
	return t
}

// putBack stores the hot topic in the form that suits it now.
func (ts *topicStore) putBack(editor cow.Owner) {
	t := ts.hot
	if t == nil {
		return
	}
	var room [smallBytes]byte
	packed, small := t.pack(room[:0])
	stored, wasLarge := ts.large.Get(t.ID)
	if small || !wasLarge {
		ts.byID.Set(editor, idKey(t.ID), packed)
	}
	if small && wasLarge {
		ts.large.Delete(editor, t.ID)
	} else if !small && stored != t {
		ts.large.Set(editor, t.ID, t)
	}
}

func (ts *topicStore) remove(editor cow.Owner, id uuid.UUID) {
	if ts.hot != nil && ts.hot.ID == id {
		ts.hot = nil
	}
	ts.byID.Delete(editor, idKey(id))
	if _, ok := ts.large.Get(id); ok {
		ts.large.Delete(editor, id)
	}
}
