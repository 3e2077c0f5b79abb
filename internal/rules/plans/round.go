package plans

import (
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/mover"
)

const (
	// roundPeriod is how soon a move starts that was blocked. The end of a reassignment is noticed at once.
	roundPeriod = 250 * time.Millisecond
	// moveEffort is what looking at one waiting move takes from a slice.
	moveEffort = 100
)

// Run is the periodic task that carries the plan out. It reports whether more is left to do at once.
func (r *Rules) Run(d *metadata.Draft, now time.Time) (more bool) {
	if !d.Plan().Running() || now.Before(r.due) && d.Counts.Reassignments == r.reassignments {
		return false
	}
	if d.Full() {
		return true
	}
	d.Because(causeOf(d.Plan()))
	round := r.newRound(d)
	for id, move := range d.StartedMoves() {
		round.follow(id, move)
	}
	more = round.launch()
	switch waiting, started := d.MoveCounts(); {
	case waiting+started > 0:
		round.mover.Throttle(round.plan.Throttle)
	case slices.ContainsFunc(round.plan.Drains, func(id metadata.BrokerID) bool { return d.Load(id).Replicas > 0 }):
		round.mover.Throttle(0)
		more = r.search.run(round, now)
	default:
		round.end(false)
	}
	r.due, r.reassignments = now, d.Counts.Reassignments
	if !more {
		r.due = now.Add(roundPeriod)
	}
	return more
}

// round carries the plan forward in one draft.
type round struct {
	*Rules
	d     *metadata.Draft
	plan  metadata.Plan // as the round found it
	aside []metadata.BrokerID
	mover *mover.Mover
}

func (r *Rules) newRound(d *metadata.Draft) *round {
	plan := d.Plan()
	round := &round{Rules: r, d: d, plan: plan, aside: r.Aside(&d.State), mover: mover.New(d, r.Machine, plan.MaxMoves)}
	for id := range d.StartedMoves() {
		round.mover.Adopt(id)
	}
	return round
}

// follow looks at a swap that was under way.
func (r *round) follow(id metadata.PartitionID, move metadata.Move) {
	t, rest := r.d.Topic(id.Topic), advanced(move)
	switch {
	case t == nil || !mover.HeadsFor(t.Partition(id.Index), rest.From): // it is gone, or someone else has taken it over
		r.skip(id)
	case !t.Partition(id.Index).Reassigning():
		r.mover.Disown(id)
		r.d.Append(&metadata.MarkMove{ID: id, Move: rest})
		r.consider(id, rest)
	case t.Queued != nil || r.d.Broker(move.Swaps[0].In) == nil: // a deletion waits for it, or it can never end
		if r.mover.Cancel(id, move.From) {
			r.skip(id)
		}
	}
}

// launch goes round the waiting moves, and reports whether the draft was too small for those that can go ahead.
func (r *round) launch() (more bool) {
	waiting, _ := r.d.MoveCounts()
	progress := false
	for range waiting {
		if !r.mover.HasRoom() || r.d.Full() {
			return r.mover.HasRoom() && progress
		}
		id, move, ok := r.d.NextWaitingMove(r.next)
		if !ok {
			id, move, _ = r.d.NextWaitingMove(metadata.PartitionID{})
		}
		r.d.Spend(moveEffort)
		progress = r.consider(id, move) || progress
		r.next = metadata.PartitionID{Topic: id.Topic, Index: id.Index + 1}
	}
	return false
}

// consider takes the next step of a waiting move, and reports whether there was one.
func (r *round) consider(id metadata.PartitionID, move metadata.Move) bool {
	switch {
	case r.outdated(id, move):
		r.skip(id)
	case Blocked(&r.d.State, id, move) != "":
		return false
	case len(move.Swaps) == 0:
		r.mover.Prefer(id, move.Leader)
		r.d.Append(&metadata.EndMove{ID: id})
	case !r.mover.HasRoom():
		return false
	case r.mover.Start(id, advanced(move).From) != nil:
		r.skip(id)
	default:
		r.d.Append(&metadata.MarkMove{ID: id, Move: move, Started: true})
	}
	return true
}

// outdated reports whether the cluster has changed such that a move would no longer be chosen.
func (r *round) outdated(id metadata.PartitionID, move metadata.Move) bool {
	t := r.d.Topic(id.Topic)
	if t == nil || t.Queued != nil || !mover.HeadsFor(t.Partition(id.Index), move.From) {
		return true
	}
	if len(move.Swaps) == 0 {
		return false
	}
	swap := move.Swaps[0]
	return !r.d.Broker(swap.In).TakesReplicas() || slices.Contains(r.aside, swap.In) != isAside(&r.d.State, id) ||
		!r.plan.FewerRacks && rackGain(&r.d.State, move.From, swap) < 0
}

func (r *round) skip(id metadata.PartitionID) {
	r.mover.Disown(id)
	r.d.Append(&metadata.EndMove{ID: id, Skipped: true})
}

// recall cancels the swaps that are under way.
func (r *round) recall() {
	for id, move := range r.d.StartedMoves() {
		t := r.d.Topic(id.Topic)
		if t == nil {
			continue
		}
		if p := t.Partition(id.Index); p.Reassigning() && mover.HeadsFor(p, advanced(move).From) && !r.mover.Cancel(id, move.From) {
			r.Log.Warn("a reassignment outlasts its plan, as cancelling it could lose messages", "topic", t.Name, "partition", id.Index)
		}
	}
}

func (r *round) end(cancelled bool) {
	r.mover.Throttle(0)
	plan := r.d.Plan()
	waiting, started := r.d.MoveCounts()
	plan.Ended, plan.EndedAt, plan.Cancelled, plan.Leftovers = true, r.d.Time, cancelled, nil
	plan.Skipped += waiting + started
	r.d.Append(&metadata.MarkPlan{Plan: plan})
	outcome := "finished"
	if cancelled {
		outcome = "cancelled"
	}
	remark(r.d, plan, "is %s: %d done, %d skipped", outcome, plan.Done, plan.Skipped)
	r.Log.Info("a plan has ended", "plan", Name(plan), "cancelled", cancelled, "moved", plan.Done, "skipped", plan.Skipped)
}
