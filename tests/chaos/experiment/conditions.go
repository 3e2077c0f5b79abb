package experiment

import (
	"context"
	"reflect"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/chaos/subject"
)

// watchConditions records what the faults leave of the quorum, whenever that changes.
func (q *quorum) watchConditions(ctx context.Context) {
	for sleep(ctx, 10*time.Millisecond) {
		var nodes []history.NodeCondition
		for _, n := range q.nodes {
			nodes = append(nodes, q.conditionOf(n))
		}
		q.recorder.condition(nodes)
	}
	q.recorder.condition(nil) // nothing is expected from here on
}

func (q *quorum) conditionOf(n *node) history.NodeCondition {
	const syncsPerWrite = 2 // as bbolt commits
	orders := n.orders.Load()
	c := history.NodeCondition{
		ID:    n.ID,
		Unfit: n.mayLackVote.Load() || n.lowOnSpace.Load() || orders.Disk == subject.Full,
		Hung:  orders.Disk == subject.Hang,
		Sync:  time.Duration(n.syncDelay.Load()) + orders.Latency/syncsPerWrite,
	}
	if n.Running() && !n.Frozen() {
		c.Process = n.PID()
	}
	for _, peer := range q.nodes {
		line := orders.Lines[peer.Address]
		c.Delay = max(c.Delay, line.Delay)
		if line.CutOut || line.CutBack {
			c.Cut = append(c.Cut, peer.ID)
		}
	}
	return c
}

func (r *recorder) condition(nodes []history.NodeCondition) {
	r.record(func(h *history.History) {
		if len(h.Conditions) == 0 || !reflect.DeepEqual(nodes, h.Conditions[len(h.Conditions)-1].Nodes) {
			h.Conditions = append(h.Conditions, history.Condition{At: r.now(), Nodes: nodes})
		}
	})
}
