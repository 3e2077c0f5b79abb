package inactivity

import (
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// mover carries closures forward in one draft. All their progress is in the
// state, so a new leader goes on where the last one stopped.
type mover struct {
	*Rules
	*Settings
	d *metadata.Draft
	// flights are the reassignments under way that are ours, by topic.
	flights map[uuid.UUID][]flight
	room    int // for more of them
}

type flight struct {
	index   int32
	overdue bool
}

// Move starts, ends and undoes the moves of topics that are closing or
// reopening. It should be called often while there are any.
func (r *Rules) Move(d *metadata.Draft) {
	settings, _ := r.Config.Settings(&d.State) // moves under way must end in any case
	m := mover{Rules: r, Settings: &settings, d: d, flights: make(map[uuid.UUID][]flight), room: settings.maxMoves}
	m.findFlights()
	moving := slices.Collect(d.MovingTopics())
	for _, stage := range []metadata.Stage{metadata.StageReopening, metadata.StageClosing} { // users wait for the first
		for _, id := range moving {
			if d.Full() {
				return
			}
			if closure := d.Usage(id).Closure; closure.Stage == stage {
				m.advance(d.Topic(id), closure)
			}
		}
	}
}

func (m *mover) findFlights() {
	for id, since := range m.d.Reassignments(metadata.PartitionID{}) {
		closure := m.d.Usage(id.Topic).Closure
		if !closure.Moving() || int(id.Index) >= len(closure.Route.Home) {
			continue
		}
		// A topic that turned back may still have partitions on their way aside.
		p, route := m.d.Topic(id.Topic).Partition(id.Index), closure.Route
		if headsFor(p, route.Aside[id.Index]) || closure.Stage == metadata.StageReopening && headsFor(p, route.Home[id.Index]) {
			overdue := m.d.Time-since.UnixMilli() > m.moveTimeout.Milliseconds()
			m.flights[id.Topic] = append(m.flights[id.Topic], flight{id.Index, overdue})
			m.room--
		}
	}
}

func (m *mover) advance(t *metadata.Topic, closure metadata.Closure) {
	flights := m.flights[t.ID]
	switch late := slices.IndexFunc(flights, func(f flight) bool { return f.overdue }); {
	case t.Queued != nil: // its deletion waits for our moves
		if m.recall(t.ID) {
			m.d.Append(&metadata.MarkClosure{Topic: t.ID})
		}
	case closure.Stage == metadata.StageClosing && closure.Started == 0 && m.room <= 0:
	case closure.Stage == metadata.StageClosing && m.yieldIfReassigned(m.d, m.Settings, t, closure):
	case late >= 0:
		index := flights[late].index
		lagging := statemachine.Lagging(t.Partition(index))
		m.undo(t, closure, fmt.Errorf("partition %d still waited for brokers %v after %s", index, lagging, moveTimeoutKey))
	default:
		m.launch(t, closure)
	}
}

// launch starts as many of a topic's moves as there is room for, and ends the
// stage once all have landed.
func (m *mover) launch(t *metadata.Topic, closure metadata.Closure) {
	next := metadata.Closure{Stage: closure.Stage, Started: closure.Started}
	if closure.Stage == metadata.StageReopening && closure.Started == 0 {
		m.turnBack(t.ID, closure.Route)
	}
	for ; int(next.Started) < len(closure.Route.Home) && !m.d.Full(); next.Started++ {
		index := next.Started
		p, target := m.d.Topic(t.ID).Partition(index), closure.Route.Aside[index]
		if closure.Stage == metadata.StageReopening {
			target = closure.Route.Home[index]
			if !m.isAside(p, closure.Route.Aside[index]) {
				continue // it never left, or an operator has placed it
			}
		}
		if m.room <= 0 {
			break
		}
		if err := m.reassign(t.ID, index, target); err != nil {
			m.undo(m.d.Topic(t.ID), closure, fmt.Errorf("partition %d cannot move: %w", index, err))
			return
		}
	}
	if int(next.Started) == len(closure.Route.Home) && len(m.flights[t.ID]) == 0 {
		next.Stage = metadata.StageClosed
		if closure.Stage == metadata.StageReopening {
			next = metadata.Closure{}
		}
		m.Log.Info("a topic has finished moving", "topic", t.Name, "closed", !next.Open())
	}
	if next.Stage != closure.Stage || next.Started != closure.Started {
		m.d.Append(&metadata.MarkClosure{Topic: t.ID, Closure: next})
	}
}

func (m *mover) reassign(id uuid.UUID, index int32, target []metadata.BrokerID) error {
	ids := make([]int32, len(target))
	for i, broker := range target {
		ids[i] = int32(broker)
	}
	if err := m.Topics.Reassign(m.d, m.d.Topic(id), index, ids, true); err != nil {
		return err
	}
	m.land(id, index)
	if m.d.Topic(id).Partition(index).Reassigning() {
		m.flights[id] = append(m.flights[id], flight{index: index})
		m.room--
	}
	return nil
}

// land forgets a flight, if there is one.
func (m *mover) land(id uuid.UUID, index int32) {
	if i := slices.IndexFunc(m.flights[id], func(f flight) bool { return f.index == index }); i >= 0 {
		m.flights[id] = slices.Delete(m.flights[id], i, i+1)
		m.room++
	}
}

// cancel ends a flight, unless only its new replicas are in sync.
func (m *mover) cancel(id uuid.UUID, index int32) bool {
	cancelled := m.Topics.CancelReassignment(m.d, m.d.Topic(id), index) == nil
	if cancelled {
		m.land(id, index)
	}
	return cancelled
}

// recall cancels a topic's flights, and reports whether none is left.
func (m *mover) recall(id uuid.UUID) bool {
	for _, f := range slices.Clone(m.flights[id]) {
		m.cancel(id, f.index)
	}
	return len(m.flights[id]) == 0
}

// turnBack sends home the partitions that are still on their way aside. That
// copies nothing, so it needs no room.
func (m *mover) turnBack(id uuid.UUID, route *metadata.Route) {
	for _, f := range slices.Clone(m.flights[id]) {
		if headsFor(m.d.Topic(id).Partition(f.index), route.Aside[f.index]) {
			m.cancel(id, f.index)
			// Cancelling loses the order of preference. If this is refused, the
			// partition is home, or launch meets it and reports the refusal.
			_ = m.reassign(id, f.index, route.Home[f.index])
		}
	}
}

// undo gives up a move. A closing topic goes back, and is not closed again
// before it has been idle for the whole time anew. A reopening one tries
// again, without the brokers that are down.
func (m *mover) undo(t *metadata.Topic, closure metadata.Closure, cause error) {
	lastError := fmt.Sprintf("%s was undone: %v", closure.Stage, cause)
	if closure.Stage == metadata.StageClosing || m.d.Usage(t.ID).LastError != lastError || len(m.flights[t.ID]) > 0 {
		m.Log.Warn("a move cannot finish, and is undone", "topic", t.Name, "stage", closure.Stage, "cause", cause)
		editWatch(m.d, func(w *metadata.Watch) { w.MovesUndone++ })
	}
	m.wake(m.d, t, "a move of it was undone", lastError)
	fit := registered
	if closure.Stage == metadata.StageReopening {
		m.recall(t.ID)
		fit = (*metadata.Broker).Active
	}
	for _, f := range m.flights[t.ID] { // those that cannot be cancelled get their time anew
		m.d.Append(&metadata.DateReassignment{ID: metadata.PartitionID{Topic: t.ID, Index: f.index}, Since: m.d.Time})
	}
	m.sendHome(m.d, m.Settings, m.d.Topic(t.ID), closure.Route, fit)
}
