package metadata

import "github.com/controllerd/controllerd/internal/kafka/uuid"

// MarkWatch replaces the state of the search for inactive topics.
type MarkWatch struct{ Watch }

func (r *MarkWatch) kind() kind   { return kindMarkWatch }
func (r *MarkWatch) offsets() int { return 0 }

func (r *MarkWatch) walk(c *codec) {
	number(c, &r.Clock)
	for _, v := range []*int64{&r.SweptAt, &r.WholeAt, &r.WantedUntil, &r.Closed, &r.Reopened, &r.Deleted, &r.MovesUndone} {
		number(c, v)
	}
	c.text(&r.Problem)
}

func (r *MarkWatch) apply(s *State) error {
	s.usage.watch = r.Watch
	return nil
}

// MarkUse replaces the verdict on a topic.
type MarkUse struct {
	Topic uuid.UUID
	Use
}

func (r *MarkUse) kind() kind   { return kindMarkUse }
func (r *MarkUse) offsets() int { return 0 }

func (r *MarkUse) walk(c *codec) {
	c.topicID(&r.Topic)
	number(c, &r.Verdict)
	c.text(&r.Reason)
	ends := int64(r.Ends)
	number(c, &ends)
	if c.reading {
		r.Ends = uint64(ends)
	}
	number(c, &r.QuietSince)
	flags(c, &r.Noticed)
	number(c, &r.NoticedAt)
	c.text(&r.LastError)
}

func (r *MarkUse) apply(s *State) error {
	if r.Verdict >= StageClosing {
		return faultf("stage %d is no verdict", r.Verdict)
	}
	return s.editUsage(r.Topic, func(u *Usage) { u.Use = r.Use })
}

// MarkSize sets the size of a topic.
type MarkSize struct {
	Topic uuid.UUID
	Bytes int64
}

func (r *MarkSize) kind() kind   { return kindMarkSize }
func (r *MarkSize) offsets() int { return 0 }

func (r *MarkSize) walk(c *codec) {
	c.topicID(&r.Topic)
	number(c, &r.Bytes)
}

func (r *MarkSize) apply(s *State) error {
	return s.editUsage(r.Topic, func(u *Usage) { u.Bytes, u.Measured = r.Bytes, true })
}

// MarkClosure replaces a topic's closure. Without a route it keeps the one that
// the topic has, unless it opens the topic.
type MarkClosure struct {
	Topic uuid.UUID
	Closure
}

func (r *MarkClosure) kind() kind   { return kindMarkClosure }
func (r *MarkClosure) offsets() int { return 0 }

func (r *MarkClosure) walk(c *codec) {
	c.topicID(&r.Topic)
	number(c, &r.Stage)
	number(c, &r.Started)
	optional(c, &r.Route, func(route *Route) {
		brokers := func(ids *[]BrokerID) { numbers(c, ids) }
		list(c, &route.Home, brokers)
		list(c, &route.Aside, brokers)
	})
}

func (r *MarkClosure) apply(s *State) error {
	next := r.Closure
	if next.Route == nil && !next.Open() {
		next.Route = s.Usage(r.Topic).Closure.Route
	}
	switch route := next.Route; {
	case !next.Open() && (next.Stage < StageClosing || next.Stage >= Stages):
		return faultf("stage %d is no stage of a closure", next.Stage)
	case route == nil && next.Moving():
		return faultf("topic %s moves without a route", r.Topic)
	case route != nil && (len(route.Home) != len(route.Aside) || !s.Topic(r.Topic).Has(int32(len(route.Home)-1))):
		return faultf("the route does not fit topic %s", r.Topic)
	}
	return s.editUsage(r.Topic, func(u *Usage) { u.Closure = next })
}

func (w *recordWalk) usage() {
	if watch := w.Watch(); watch != (Watch{}) {
		w.emit(&MarkWatch{watch})
	}
	for id, u := range w.State.usage.byTopic.All() {
		w.emit(&MarkUse{id, u.Use})
		if u.Measured {
			w.emit(&MarkSize{id, u.Bytes})
		}
		if !u.Closure.Open() {
			w.emit(&MarkClosure{id, u.Closure})
		}
	}
}
