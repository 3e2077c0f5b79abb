package metadata

import (
	"iter"
	"slices"

	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// blockBytes is about the most of an episode's events that adding one copies.
const blockBytes = 1 << 10

// Episode is a burst of events of one kind, with one cause.
type Episode struct {
	Kind      EventKind
	Cause     Cause
	First     int64 // the number of its first event
	At, Until int64 // the times of its first and last, in Unix ms
	// Count is how many it had. Only the first so many as Listed are kept.
	Count, Listed int

	full  [][]byte // encoded events, in blocks that never change
	tail  []byte
	size  int    // of both
	topic string // of the last listed event; runs of events share one
	owner cow.Owner
}

// Event is one change. Its kind says which fields it has.
type Event struct {
	Number int64 // in the order of all events
	At     int64 // Unix ms
	Topic  string
	Broker BrokerID
	// Value is a partition's index, or else an epoch, size, state or level.
	Value int64
	// Text is a key, a name or a remark.
	Text     string
	Old, New *string // the values of a config; nil if it had none
	From, To Partition
}

func (e *Episode) walkEvent(c *codec, v *Event, topic *string) {
	later, after := v.Number-e.First, v.At-e.At
	number(c, &later)
	number(c, &after)
	v.Number, v.At = e.First+later, e.At+after
	same := v.Topic == *topic
	flags(c, &same)
	if !same {
		c.text(&v.Topic)
		*topic = v.Topic
	}
	v.Topic = *topic
	number(c, &v.Value)
	if e.Kind.OfPartition() {
		v.From.walk(c)
		v.To.walk(c)
		return
	}
	number(c, &v.Broker)
	c.text(&v.Text)
	optional(c, &v.Old, c.text)
	optional(c, &v.New, c.text)
}

// Events visits the listed events in order. Each is valid until the next.
func (e *Episode) Events() iter.Seq[*Event] {
	return func(yield func(*Event) bool) {
		var topic string
		v := Event{Broker: NoBroker}
		for _, block := range append(slices.Clip(e.full), e.tail) {
			for c := (codec{buf: block, reading: true}); len(c.buf) > 0; {
				v.Old, v.New = nil, nil
				e.walkEvent(&c, &v, &topic)
				if c.err != nil || !yield(&v) {
					return
				}
			}
		}
	}
}

// list keeps an event, and returns the bytes that it takes.
func (e *Episode) list(v *Event) int {
	if len(e.tail) >= blockBytes {
		e.full, e.tail = append(e.full, slices.Clone(e.tail)), e.tail[:0]
	}
	c := codec{buf: e.tail}
	e.walkEvent(&c, v, &e.topic)
	bytes := len(c.buf) - len(e.tail)
	e.tail = c.buf
	e.size += bytes
	e.Listed++
	return bytes
}

func (e *Episode) copyFor(editor cow.Owner) *Episode {
	own := *e
	own.owner, own.full, own.tail = editor, slices.Clip(e.full), slices.Clone(e.tail)
	return &own
}

func (e *Episode) footprint() int {
	return episodeOverhead + len(e.Cause.Reason) + len(e.Cause.By) + len(e.Cause.Client) + e.size
}

// RestoreEpisode brings an episode back from a snapshot.
type RestoreEpisode struct{ Episode }

func (r *RestoreEpisode) kind() kind   { return kindRestoreEpisode }
func (r *RestoreEpisode) offsets() int { return 0 }

func (r *RestoreEpisode) walk(c *codec) {
	number(c, &r.Kind)
	r.Cause.walk(c)
	for _, v := range []*int64{&r.First, &r.At, &r.Until} {
		number(c, v)
	}
	number(c, &r.Count)
	number(c, &r.Listed)
	c.text(&r.topic)
	size := c.length(r.size)
	if c.reading {
		r.full, r.size = [][]byte{slices.Clone(c.take(size))}, size
		return
	}
	for _, block := range r.full {
		c.buf = append(c.buf, block...)
	}
	c.buf = append(c.buf, r.tail...)
}

func (r *RestoreEpisode) apply(s *State) error {
	h := &s.history
	_, known := h.episodes.Get(episodeKey{r.Kind, r.First})
	if known || r.Kind >= EventKinds || r.First < 0 || r.First >= h.Events || h.total+r.footprint() > h.Limit {
		return faultf("the history has no place for episode %d, of kind %d", r.First, r.Kind)
	}
	s.addEpisode(r.copyFor(s.editor))
	return nil
}
