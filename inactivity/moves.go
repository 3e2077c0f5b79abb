package inactivity

import (
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/mover"
	"github.com/controllerd/controllerd/statemachine"
)

// closures carries closures forward in one draft. All their progress is in the
// state, so a new leader goes on where the last one stopped.
type closures struct {
	*Rules
	*Settings
	d     *metadata.Draft
	mover *mover.Mover
	// overdue has a partition of each topic whose move has run out of time.
	overdue map[uuid.UUID]int32
}

// Move starts, ends and undoes the moves of topics that are closing or
// reopening. It should be called often while there are any.
func (r *Rules) Move(d *metadata.Draft) {
	settings, _ := r.Config.Settings(&d.State) // moves under way must end in any case
	c := closures{Rules: r, Settings: &settings, d: d, overdue: make(map[uuid.UUID]int32)}
	c.mover = mover.New(d, r.Topics.Machine, settings.maxMoves)
	c.adopt()
	moving := slices.Collect(d.MovingTopics())
	for _, stage := range []metadata.Stage{metadata.StageReopening, metadata.StageClosing} { // users wait for the first
		for _, id := range moving {
			if d.Full() {
				return
			}
			if closure := d.Usage(id).Closure; closure.Stage == stage {
				c.advance(d.Topic(id), closure)
			}
		}
	}
}

// adopt finds the reassignments under way that are ours.
func (c *closures) adopt() {
	for id, since := range c.d.Reassignments(metadata.PartitionID{}) {
		closure := c.d.Usage(id.Topic).Closure
		if !closure.Moving() || int(id.Index) >= len(closure.Route.Home) {
			continue
		}
		// A topic that turned back may still have partitions on their way aside.
		p, route := c.d.Topic(id.Topic).Partition(id.Index), closure.Route
		if mover.HeadsFor(p, route.Aside[id.Index]) || closure.Stage == metadata.StageReopening && mover.HeadsFor(p, route.Home[id.Index]) {
			c.mover.Adopt(id)
			if _, known := c.overdue[id.Topic]; !known && c.d.Time-since.UnixMilli() > c.moveTimeout.Milliseconds() {
				c.overdue[id.Topic] = id.Index
			}
		}
	}
}

func (c *closures) advance(t *metadata.Topic, closure metadata.Closure) {
	switch index, late := c.overdue[t.ID]; {
	case t.Queued != nil: // its deletion waits for our moves
		if c.mover.Recall(t.ID) {
			c.d.Append(&metadata.MarkClosure{Topic: t.ID})
		}
	case closure.Stage == metadata.StageClosing && closure.Started == 0 && !c.mover.HasRoom():
	case closure.Stage == metadata.StageClosing && c.yieldIfReassigned(c.d, c.Settings, t, closure):
	case late:
		lagging := statemachine.Lagging(t.Partition(index))
		c.undo(t, closure, fmt.Errorf("partition %d still waited for brokers %v after %s", index, lagging, moveTimeoutKey))
	default:
		c.launch(t, closure)
	}
}

// launch starts as many of a topic's moves as there is room for, and ends the
// stage once all have landed.
func (c *closures) launch(t *metadata.Topic, closure metadata.Closure) {
	next := metadata.Closure{Stage: closure.Stage, Started: closure.Started}
	if closure.Stage == metadata.StageReopening && closure.Started == 0 {
		c.turnBack(t.ID, closure.Route)
	}
	for ; int(next.Started) < len(closure.Route.Home) && !c.d.Full(); next.Started++ {
		index := next.Started
		p, target := c.d.Topic(t.ID).Partition(index), closure.Route.Aside[index]
		if closure.Stage == metadata.StageReopening {
			target = closure.Route.Home[index]
			if !c.isAside(p, closure.Route.Aside[index]) {
				continue // it never left, or an operator has placed it
			}
		}
		if !c.mover.HasRoom() {
			break
		}
		if err := c.mover.Start(metadata.PartitionID{Topic: t.ID, Index: index}, target); err != nil {
			c.undo(c.d.Topic(t.ID), closure, fmt.Errorf("partition %d cannot move: %w", index, err))
			return
		}
	}
	if int(next.Started) == len(closure.Route.Home) && len(c.mover.Moving(t.ID)) == 0 {
		next.Stage = metadata.StageClosed
		if closure.Stage == metadata.StageReopening {
			next = metadata.Closure{}
		}
		c.Log.Info("a topic has finished moving", "topic", t.Name, "closed", !next.Open())
	}
	if next.Stage != closure.Stage || next.Started != closure.Started {
		c.d.Append(&metadata.MarkClosure{Topic: t.ID, Closure: next})
	}
}

// turnBack sends home the partitions that are still on their way aside. That
// copies nothing, so it needs no room.
func (c *closures) turnBack(topic uuid.UUID, route *metadata.Route) {
	for _, index := range c.mover.Moving(topic) {
		if mover.HeadsFor(c.d.Topic(topic).Partition(index), route.Aside[index]) {
			id := metadata.PartitionID{Topic: topic, Index: index}
			c.mover.Cancel(id, nil)
			// If this is refused, the partition is home, or launch meets it and reports the refusal.
			_ = c.mover.Start(id, route.Home[index])
		}
	}
}

// undo gives up a move. A closing topic goes back, and is not closed again
// before it has been idle for the whole time anew. A reopening one tries
// again, without the brokers that are down.
func (c *closures) undo(t *metadata.Topic, closure metadata.Closure, cause error) {
	lastError := fmt.Sprintf("%s was undone: %v", closure.Stage, cause)
	if closure.Stage == metadata.StageClosing || c.d.Usage(t.ID).LastError != lastError || len(c.mover.Moving(t.ID)) > 0 {
		c.Log.Warn("a move cannot finish, and is undone", "topic", t.Name, "stage", closure.Stage, "cause", cause)
		editWatch(c.d, func(w *metadata.Watch) { w.MovesUndone++ })
	}
	c.wake(c.d, t, "a move of it was undone", lastError)
	fit := registered
	if closure.Stage == metadata.StageReopening {
		c.mover.Recall(t.ID)
		fit = (*metadata.Broker).Active
	}
	for _, index := range c.mover.Moving(t.ID) { // those that cannot be cancelled get their time anew
		c.d.Append(&metadata.DateReassignment{ID: metadata.PartitionID{Topic: t.ID, Index: index}, Since: c.d.Time})
	}
	c.sendHome(c.d, c.Settings, c.d.Topic(t.ID), closure.Route, fit)
}
