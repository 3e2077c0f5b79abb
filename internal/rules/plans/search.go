package plans

import (
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// searchPeriod lies between two searches that find nothing to move.
const searchPeriod = 5 * time.Second

// search looks for the replicas that a drain has left when its moves are done: those that
// could not be planned, came later, or whose move was skipped. It may span drafts.
type search struct {
	due       time.Time
	next      metadata.PartitionID
	leftovers []metadata.Leftover
}

// run adds the moves that it finds in one slice, and reports whether more is left to do at once.
func (s *search) run(r *round, now time.Time) (more bool) {
	if now.Before(s.due) {
		return false
	}
	l := newLayout(&r.d.State, r.aside)
	for {
		var t *metadata.Topic
		s.next, t = r.d.NextPartition(s.next)
		if t == nil {
			break
		}
		r.d.Spend(30)
		for ; t.Has(s.next.Index); s.next.Index++ {
			if r.d.Full() {
				return true
			}
			r.d.Spend(3)
			if holdsAny(t.Partition(s.next.Index), r.plan.Drains) {
				s.visit(r, l, t)
			}
		}
	}
	if plan := r.d.Plan(); !slices.Equal(plan.Leftovers, s.leftovers) {
		plan.Leftovers = s.leftovers
		r.d.Append(&metadata.MarkPlan{Plan: plan})
	}
	*s = search{due: now.Add(searchPeriod)}
	return false
}

func (s *search) visit(r *round, l *layout, t *metadata.Topic) {
	r.d.Spend(moveEffort)
	p := newPartition(t, s.next.Index)
	obstacle := claimed(l.State, t, t.Partition(p.index))
	if obstacle == "" {
		obstacle = l.evacuate(p, r.plan.Drains, r.plan.FewerRacks)
	}
	if obstacle != "" {
		s.leftovers = noteLeftover(s.leftovers, t, obstacle)
	}
	if len(p.swaps) > 0 {
		r.d.Append(&metadata.MarkMove{ID: p.id(), Move: p.move()})
	}
}
