package metadata

import (
	"cmp"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// Origin says who created a topic, and when. It is zero for a topic that was imported, or is older than format 2.
type Origin struct {
	By string
	At uint32 // Unix seconds
}

// origin is an Origin as a topic keeps it, in eight bytes with no pointer.
type origin struct {
	by creatorRef
	at uint32
}

// creatorRef numbers a creator, from 1. The numbers are one node's own, and are never stored.
type creatorRef uint32

func (r creatorRef) Compare(other creatorRef) int { return cmp.Compare(r, other) }

type creatorName string

func (n creatorName) Compare(other creatorName) int { return cmp.Compare(n, other) }

// creators holds each name once. One that no topic has any more goes when the state is next read from a snapshot.
type creators struct {
	refs  cow.Map[creatorName, creatorRef]
	names cow.Map[creatorRef, string]
}

// Origin returns a topic's origin.
func (s *State) Origin(t *Topic) Origin {
	name, _ := s.topics.creators.names.Get(t.origin.by)
	return Origin{By: name, At: t.origin.at}
}

func (s *State) creatorRef(name string) creatorRef {
	all := &s.topics.creators
	ref, known := all.refs.Get(creatorName(name))
	if !known {
		ref = creatorRef(all.refs.Len() + 1)
		all.refs.Set(s.editor, creatorName(name), ref)
		all.names.Set(s.editor, ref, name)
	}
	return ref
}

// MarkOrigin sets a topic's origin. After another of the same request it takes four bytes.
type MarkOrigin struct {
	Topic uuid.UUID
	Origin
}

func (r *MarkOrigin) kind() kind   { return kindMarkOrigin }
func (r *MarkOrigin) offsets() int { return 0 }

func (r *MarkOrigin) walk(c *codec) {
	c.topicID(&r.Topic)
	c.origins.walk(c, &r.Origin)
}

func (r *MarkOrigin) apply(s *State) error {
	return s.editTopic(r.Topic, func(t *Topic) error {
		t.origin = origin{s.creatorRef(r.By), r.At}
		return nil
	})
}

// maxRecalled bounds the names that an originCodec searches. Further ones are spelled out each time.
const maxRecalled = 63

// originCodec remembers the origins of one part, so that a name is spelled once, and a time is a step from the last.
type originCodec struct {
	names []string
	at    uint32
}

func (o *originCodec) walk(c *codec, v *Origin) {
	step := int64(v.At) - int64(o.at)
	number(c, &step)
	o.at += uint32(step)

	name, known := v.By, -1
	if !c.reading {
		known = slices.Index(o.names, name)
	}
	number(c, &known)
	switch {
	case known >= len(o.names):
		c.fail(errMalformed)
	case known >= 0:
		name = o.names[known]
	default:
		c.text(&name)
		if len(o.names) < maxRecalled {
			o.names = append(o.names, name)
		}
	}
	if c.reading {
		*v = Origin{By: name, At: o.at}
	}
}
