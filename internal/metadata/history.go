package metadata

import (
	"cmp"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// The bounds of a history's size, in bytes.
const (
	MinHistoryBytes = 256 << 10
	MaxHistoryBytes = 256 << 20
)

// These decide what a node keeps, so they are part of the format.
const (
	// An episode ends after a pause, or once it has lasted long, both in ms.
	episodePause, episodeLength = 2000, 60_000
	// An episode lists events until it has this fraction of the history, and then only counts them.
	episodesPerHistory = 32
	// episodeOverhead is about what an episode takes of memory beside its texts and events.
	episodeOverhead = 256
)

// HistoryBounds says how much of the past the history covers.
type HistoryBounds struct {
	Limit int   // in bytes; zero if no history is kept
	Since int64 // when it began, in Unix ms
	// Events is how many there have been, and so the number of the next.
	Events int64
	// DroppedUntil is, for each kind, the time of the latest event that made room for others, or zero.
	DroppedUntil [EventKinds]int64
}

// history is the latest episodes. When it is full, the kind that takes the most room
// gives up its oldest, so that a flood of one kind leaves the others alone.
type history struct {
	HistoryBounds
	episodes cow.Map[episodeKey, *Episode]
	latest   cow.Map[causeKey, int64] // the First of each cause's latest episode
	bytes    [EventKinds]int32
	total    int

	scribe *scribe // nil but in a draft that has stated a cause
}

// scribe is a draft's place in the history.
type scribe struct {
	cause   Cause
	open    [EventKinds]*Episode // the cause's episodes that the draft has added to
	created uuid.UUID            // the topic that was created last
}

type episodeKey struct {
	kind  EventKind
	first int64
}

func (a episodeKey) Compare(b episodeKey) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.first, b.first))
}

type causeKey struct {
	kind  EventKind
	cause Cause
}

func (a causeKey) Compare(b causeKey) int {
	if a.kind != b.kind {
		return cmp.Compare(a.kind, b.kind)
	}
	return a.cause.compare(b.cause)
}

// History returns the bounds of the history, and the bytes that it takes.
func (s *State) History() (HistoryBounds, int) { return s.history.HistoryBounds, s.history.total }

// EpisodeBefore returns the last episode that began before the event with a number, or nil.
func (s *State) EpisodeBefore(number int64) *Episode {
	last := episodeKey{first: -1}
	for kind := range EventKinds {
		if key, ok := s.history.episodes.Before(episodeKey{kind, number}); ok && key.kind == kind && key.first > last.first {
			last = key
		}
	}
	e, _ := s.history.episodes.Get(last)
	return e
}

// note adds an event under the draft's cause, if it has stated one. describe is called
// only if the event is listed, so a flood costs no more than its count.
func (s *State) note(kind EventKind, describe func() Event) {
	h := &s.history
	if h.scribe == nil {
		return
	}
	e := h.scribe.open[kind]
	if e == nil {
		e = s.openEpisode(kind)
	}
	h.Events++
	e.Count++
	if e.size < h.Limit/episodesPerHistory {
		event := describe()
		event.Number, event.At = h.Events-1, s.Time
		h.grow(kind, e.list(&event))
		s.trimHistory()
	}
}

// openEpisode returns the draft's own copy of the cause's episode, or a new one if that has ended.
func (s *State) openEpisode(kind EventKind) *Episode {
	h := &s.history
	var e *Episode
	if first, ok := h.latest.Get(causeKey{kind, h.scribe.cause}); ok {
		e, _ = h.episodes.Get(episodeKey{kind, first})
	}
	switch {
	case e == nil || s.Time < e.Until || s.Time-e.Until > episodePause || s.Time-e.At > episodeLength:
		e = &Episode{Kind: kind, Cause: h.scribe.cause, First: h.Events, At: s.Time, owner: s.editor}
		s.addEpisode(e)
	case e.owner != s.editor:
		e = e.copyFor(s.editor)
		h.episodes.Set(s.editor, episodeKey{kind, e.First}, e)
	}
	e.Until, h.scribe.open[kind] = s.Time, e
	return e
}

func (s *State) addEpisode(e *Episode) {
	h := &s.history
	h.episodes.Set(s.editor, episodeKey{e.Kind, e.First}, e)
	h.latest.Set(s.editor, causeKey{e.Kind, e.Cause}, e.First)
	h.grow(e.Kind, e.footprint())
}

func (h *history) grow(kind EventKind, bytes int) {
	h.bytes[kind] += int32(bytes)
	h.total += bytes
}

func (s *State) trimHistory() {
	h := &s.history
	for h.total > h.Limit {
		kind := EventKind(slices.Index(h.bytes[:], slices.Max(h.bytes[:])))
		key, e, _ := h.episodes.Next(episodeKey{kind: kind})
		h.episodes.Delete(s.editor, key)
		if first, _ := h.latest.Get(causeKey{kind, e.Cause}); first == e.First {
			h.latest.Delete(s.editor, causeKey{kind, e.Cause})
		}
		if h.scribe != nil && h.scribe.open[kind] == e {
			h.scribe.open[kind] = nil
		}
		h.grow(kind, -e.footprint())
		h.DroppedUntil[kind] = max(h.DroppedUntil[kind], e.Until)
	}
}

// LimitHistory starts, resizes or with zero ends the history, if the quorum's format has one.
func (d *Draft) LimitHistory(bytes int) {
	bounds := d.history.HistoryBounds
	if d.Format < Format2 || bounds.Limit == bytes {
		return
	}
	bounds.Limit, bounds.Since = bytes, cmp.Or(bounds.Since, d.Time)
	d.Append(&MarkHistory{bounds})
}

// MarkHistory sets the bounds of the history.
type MarkHistory struct{ HistoryBounds }

func (r *MarkHistory) kind() kind   { return kindMarkHistory }
func (r *MarkHistory) offsets() int { return 0 }

func (r *MarkHistory) walk(c *codec) {
	number(c, &r.Limit)
	number(c, &r.Since)
	number(c, &r.Events)
	dropped := r.DroppedUntil[:] // a list, so that a later format can have more kinds
	if c.reading {
		dropped = nil
	}
	numbers(c, &dropped)
	if c.reading {
		copy(r.DroppedUntil[:], dropped)
	}
}

func (r *MarkHistory) apply(s *State) error {
	switch {
	case r.Limit == 0:
		s.history = history{}
	case r.Limit < MinHistoryBytes || r.Limit > MaxHistoryBytes || r.Events < s.history.Events:
		return faultf("a history cannot have %d bytes and %d events", r.Limit, r.Events)
	default:
		s.history.HistoryBounds = r.HistoryBounds
		s.trimHistory()
	}
	return nil
}

func (w *recordWalk) history() {
	if h := &w.State.history; h.Limit > 0 {
		w.emit(&MarkHistory{h.HistoryBounds})
		for _, e := range h.episodes.All() {
			w.emit(&RestoreEpisode{*e})
		}
	}
}
