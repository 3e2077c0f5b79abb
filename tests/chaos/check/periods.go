package check

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

// stopwatch stands still whenever the machine did.
type stopwatch struct {
	stalls []history.Stall // in order, and apart
	lost   []time.Duration // before each of them, and in all
}

const timeoutsPerElection = 4

// newStopwatch also leaves time for an election after a stall that can cost a leader its place.
func newStopwatch(stalls []history.Stall, raftTimeout time.Duration) stopwatch {
	var w stopwatch
	for _, s := range slices.SortedFunc(slices.Values(stalls), func(a, b history.Stall) int { return cmp.Compare(a.From, b.From) }) {
		if s.To-s.From >= raftTimeout {
			s.To += timeoutsPerElection * raftTimeout
		}
		if last := len(w.stalls) - 1; last >= 0 && s.From <= w.stalls[last].To {
			w.stalls[last].To = max(w.stalls[last].To, s.To)
		} else {
			w.stalls = append(w.stalls, s)
		}
	}
	w.lost = []time.Duration{0}
	for i, s := range w.stalls {
		w.lost = append(w.lost, w.lost[i]+s.To-s.From)
	}
	return w
}

// at returns what the stopwatch showed at a time of the run.
func (w stopwatch) at(t time.Duration) time.Duration {
	i := sort.Search(len(w.stalls), func(i int) bool { return w.stalls[i].To > t })
	if i < len(w.stalls) {
		t = min(t, w.stalls[i].From)
	}
	return t - w.lost[i]
}

// period is a time in which the quorum's condition stayed the same. Its ends are times of the run.
type period struct {
	limits
	nodes    []history.NodeCondition
	from, to time.Duration
}

func periodsOf(h *history.History) (periods []period) {
	for i, c := range h.Conditions {
		p := period{limits: limitsUnder(c, h.Timers), nodes: c.Nodes, from: c.At, to: h.Length}
		if i+1 < len(h.Conditions) {
			p.to = h.Conditions[i+1].At
		}
		periods = append(periods, p)
	}
	return periods
}

// since returns the items that end at a time or later. They must be in that order.
func since[T any](items []T, t time.Duration, end func(T) time.Duration) []T {
	return items[sort.Search(len(items), func(i int) bool { return end(items[i]) >= t }):]
}

const never = time.Duration(1<<63 - 1)

func stallEnd(s history.Stall) time.Duration { return s.To }
func readyEnd(r history.Ready) time.Duration { return r.Answered }
func writeEnd(w history.Write) time.Duration { return cmp.Or(w.Acknowledged, never) }
