package metadata

import (
	"cmp"
	"iter"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// GraceTime is a reading, in milliseconds, of the clock that graces run on. It
// advances only while the quorum has a leader, so neither an outage, an old
// backup nor a jump of the time of day ends a grace early.
type GraceTime int64

// GracePhase is how far a grace has come.
type GracePhase uint8

// The phases, in their order.
const (
	// GraceWaiting lets the topic's open transactions end.
	GraceWaiting GracePhase = iota + 1
	// GraceSuspended is the grace itself: no partition has a leader.
	GraceSuspended
	// GraceEnding gives a tiered topic its leaders back, which alone delete remote segments.
	GraceEnding
)

// Grace is the time in which a queued deletion can be taken back.
type Grace struct {
	Phase  GracePhase
	Due    GraceTime // when the phase ends
	Length GraceTime // of GraceSuspended
}

// Suspended reports whether the topic is offline on purpose, for its grace.
func (t *Topic) Suspended() bool { return t.Grace != nil && t.Grace.Phase == GraceSuspended }

type graceKey struct {
	phase GracePhase
	due   GraceTime
	topic uuid.UUID
}

func (a graceKey) Compare(b graceKey) int {
	return cmp.Or(cmp.Compare(a.phase, b.phase), cmp.Compare(a.due, b.due), a.topic.Compare(b.topic))
}

func (t *Topic) graceKey() graceKey { return graceKey{t.Grace.Phase, t.Grace.Due, t.ID} }

// Graces visits the topics in one phase of their grace, the first that is due first.
func (s *State) Graces(phase GracePhase) iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		for key := range s.topics.graces.From(graceKey{phase: phase}) {
			if key.phase != phase || !yield(s.Topic(key.topic)) {
				return
			}
		}
	}
}

// GracesFrom visits the topics in their grace by phase and then as Graces does, from a topic with that grace on.
func (s *State) GracesFrom(grace Grace, topic uuid.UUID) iter.Seq[*Topic] {
	return func(yield func(*Topic) bool) {
		for key := range s.topics.graces.From(graceKey{grace.Phase, grace.Due, topic}) {
			if !yield(s.Topic(key.topic)) {
				return
			}
		}
	}
}

// NextGrace returns the topic whose phase ends first, or nil.
func (s *State) NextGrace() (next *Topic) {
	for phase := GraceWaiting; phase <= GraceEnding; phase++ {
		if key, _, ok := s.topics.graces.Next(graceKey{phase: phase}); ok && (next == nil || key.due < next.Grace.Due) {
			next = s.Topic(key.topic)
		}
	}
	return next
}

// MarkGrace sets the grace of a queued topic, or with nil ends it. The records
// that take its leaders away, or bring them back, follow.
type MarkGrace struct {
	Topic uuid.UUID
	Grace *Grace
}

func (r *MarkGrace) kind() kind   { return kindMarkGrace }
func (r *MarkGrace) offsets() int { return 0 }

func (r *MarkGrace) walk(c *codec) {
	c.topicID(&r.Topic)
	optional(c, &r.Grace, func(g *Grace) {
		number(c, &g.Phase)
		number(c, &g.Due)
		number(c, &g.Length)
	})
}

func (r *MarkGrace) apply(s *State) error {
	return s.editTopic(r.Topic, func(t *Topic) error {
		if g := r.Grace; g != nil && (t.Queued == nil || g.Phase < GraceWaiting || g.Phase > GraceEnding || g.Due < 0) {
			return faultf("topic %q is not queued for deletion, or cannot have the grace %+v", t.Name, *g)
		}
		for _, p := range t.Partitions() {
			s.countPartition(t, p, -1)
		}
		t.Grace = r.Grace
		for _, p := range t.Partitions() {
			s.countPartition(t, p, +1)
		}
		return nil
	})
}

// TickGraces sets the clock that graces run on.
type TickGraces struct{ Clock GraceTime }

func (r *TickGraces) kind() kind    { return kindTickGraces }
func (r *TickGraces) offsets() int  { return 0 }
func (r *TickGraces) walk(c *codec) { number(c, &r.Clock) }

func (r *TickGraces) apply(s *State) error {
	s.GraceClock = r.Clock
	return nil
}
