package metadata

import (
	"slices"

	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// MarkDrained closes a registered broker to new replicas, or opens it again.
type MarkDrained struct {
	Broker  BrokerID
	Drained bool
}

func (r *MarkDrained) kind() kind   { return kindMarkDrained }
func (r *MarkDrained) offsets() int { return 0 }

func (r *MarkDrained) walk(c *codec) {
	number(c, &r.Broker)
	flags(c, &r.Drained)
}

func (r *MarkDrained) apply(s *State) error {
	before := s.Broker(r.Broker)
	if before == nil {
		return faultf("broker %d is not registered", r.Broker)
	}
	b := *before
	b.Drained = r.Drained
	s.brokers.put(b.ID, &b)
	return nil
}

// MarkPlan replaces the plan. One that has ended loses its moves.
type MarkPlan struct{ Plan }

func (r *MarkPlan) kind() kind   { return kindMarkPlan }
func (r *MarkPlan) offsets() int { return 0 }

func (r *MarkPlan) walk(c *codec) {
	c.id(&r.ID)
	numbers(c, &r.Drains)
	c.text(&r.By)
	flags(c, &r.FewerRacks, &r.Ended, &r.Cancelled)
	for _, v := range []*int{&r.MaxMoves, &r.Done, &r.Skipped} {
		number(c, v)
	}
	for _, v := range []*int64{&r.Throttle, &r.StartedAt, &r.EndedAt} {
		number(c, v)
	}
	list(c, &r.Leftovers, func(l *Leftover) {
		c.text(&l.Topic)
		c.text(&l.Reason)
	})
}

func (r *MarkPlan) apply(s *State) error {
	if s.plan.Running() && s.plan.ID != r.ID {
		return faultf("plan %s is still running", s.plan.ID)
	}
	s.plan.Plan = r.Plan
	if !r.Running() {
		s.plan.waiting, s.plan.started = cow.Map[PartitionID, Move]{}, cow.Map[PartitionID, Move]{}
	}
	return nil
}

// MarkMove adds a move to the running plan, or replaces one. It outlives its topic.
type MarkMove struct {
	ID PartitionID
	Move
	Started bool
}

func (r *MarkMove) kind() kind   { return kindMarkMove }
func (r *MarkMove) offsets() int { return 0 }

func (r *MarkMove) walk(c *codec) {
	c.topicID(&r.ID.Topic)
	number(c, &r.ID.Index)
	numbers(c, &r.From)
	list(c, &r.Swaps, func(s *Swap) {
		number(c, &s.Out)
		number(c, &s.In)
	})
	number(c, &r.Leader)
	flags(c, &r.Started)
}

func (r *MarkMove) apply(s *State) error {
	switch {
	case !s.plan.Running():
		return faultf("no plan is running")
	case len(r.Swaps) == 0 && (r.Started || !slices.Contains(r.From, r.Leader)):
		return faultf("the move of partition %d of topic %s has no swap", r.ID.Index, r.ID.Topic)
	}
	into, from := &s.plan.waiting, &s.plan.started
	if r.Started {
		into, from = from, into
	}
	from.Delete(s.editor, r.ID)
	into.Set(s.editor, r.ID, r.Move)
	return nil
}

// EndMove takes a move out of the plan, and counts it.
type EndMove struct {
	ID      PartitionID
	Skipped bool
}

func (r *EndMove) kind() kind   { return kindEndMove }
func (r *EndMove) offsets() int { return 0 }

func (r *EndMove) walk(c *codec) {
	c.topicID(&r.ID.Topic)
	number(c, &r.ID.Index)
	flags(c, &r.Skipped)
}

func (r *EndMove) apply(s *State) error {
	plan := &s.plan
	before := plan.waiting.Len() + plan.started.Len()
	plan.waiting.Delete(s.editor, r.ID)
	plan.started.Delete(s.editor, r.ID)
	switch {
	case plan.waiting.Len()+plan.started.Len() == before:
		return faultf("the plan has no move of partition %d of topic %s", r.ID.Index, r.ID.Topic)
	case r.Skipped:
		plan.Skipped++
	default:
		plan.Done++
	}
	return nil
}

// MarkOverride notes an override, or with nil forgets one. A Config record changes the setting itself.
type MarkOverride struct {
	Setting
	Override *Override
}

func (r *MarkOverride) kind() kind   { return kindMarkOverride }
func (r *MarkOverride) offsets() int { return 0 }

func (r *MarkOverride) walk(c *codec) {
	c.topicID(&r.Topic)
	number(c, &r.Broker)
	c.text(&r.Key)
	optional(c, &r.Override, func(o *Override) {
		c.text(&o.Value)
		optional(c, &o.Before, c.text)
	})
}

func (r *MarkOverride) apply(s *State) error {
	if r.Override == nil {
		s.plan.overrides.Delete(s.editor, r.Setting)
	} else {
		s.plan.overrides.Set(s.editor, r.Setting, *r.Override)
	}
	return nil
}

func (w *recordWalk) plan() {
	for _, b := range w.Brokers() {
		if b.Drained {
			w.emit(&MarkDrained{b.ID, true})
		}
	}
	plan := &w.State.plan
	if !plan.ID.IsZero() {
		w.emit(&MarkPlan{plan.Plan})
	}
	for id, move := range plan.waiting.All() {
		w.emit(&MarkMove{id, move, false})
	}
	for id, move := range plan.started.All() {
		w.emit(&MarkMove{id, move, true})
	}
	for setting, override := range plan.overrides.All() {
		w.emit(&MarkOverride{setting, &override})
	}
}
