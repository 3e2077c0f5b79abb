package check

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

// commits gives each write limits.commit, from when it was sent or from when the
// quorum had to have adapted, whichever is later.
func commits(h *history.History, _ *metadataLog) (string, error) {
	watch := newStopwatch(h.Stalls, h.Timers.Raft)
	var problems findings
	var closest float64
	underFaults := 0
	for _, p := range periodsOf(h) {
		for _, w := range since(h.Writes, p.from, writeEnd) {
			if !p.majority || w.Sent >= p.to {
				break
			}
			began := watch.at(max(w.Sent, p.from))
			allowed := max(began, watch.at(p.from)+p.adapt) + p.commit - began
			waited := watch.at(min(writeEnd(w), p.to)) - began
			if waited > allowed {
				problems.add("a write sent at %v waited %v where %v is allowed, under %s",
					millis(w.Sent), millis(waited), millis(allowed), faultsDuring(h, p))
			}
			closest = max(closest, float64(waited)/float64(allowed))
			underFaults += count(w.Sent >= p.from && writeEnd(w) <= p.to && p.impaired())
		}
	}
	if len(h.Writes) == 0 {
		return "no write", errors.New("no write was sent")
	}
	evidence := fmt.Sprintf("%d writes, %d of them past an impaired node; the closest took %.0f%% of its time; the machine stalled for %v",
		len(h.Writes), underFaults, 100*closest, millis(h.Length-watch.at(h.Length)))
	return evidence, problems.first()
}

func (p period) impaired() bool {
	return !sound(p.nodes) || slices.ContainsFunc(p.nodes, func(n history.NodeCondition) bool { return n.Sync+n.Delay > 0 })
}

// trulyReady wants, around each answer, a write that the node committed itself, or
// that a leader did to which it had a link. One client was writing all the time.
func trulyReady(h *history.History, _ *metadataLog) (string, error) {
	watch := newStopwatch(h.Stalls, h.Timers.Raft)
	var problems findings
	var closest float64
	outages := 0
	for _, p := range periodsOf(h) {
		writes := since(h.Writes, p.from, writeEnd)
		outages += count(len(p.nodes) > 0 && !p.majority)
		for _, r := range since(h.Ready, p.from, readyEnd) {
			from, to := watch.at(r.Asked)-p.notice, watch.at(r.Answered)+p.commit
			if r.Answered > p.to {
				break
			}
			if p.committedFor(r.Node, writes, watch, from, to) {
				continue
			}
			closest = max(closest, float64(watch.at(r.Asked)-watch.at(p.from))/float64(p.notice))
			if watch.at(p.from) <= from && to <= watch.at(p.to) {
				problems.add("node %d said ready at %v, with no commit within its reach from %v before to %v after, under %s",
					r.Node, millis(r.Answered), p.notice, p.commit, faultsDuring(h, p))
			}
		}
	}
	if len(h.Ready) == 0 {
		return "no answer", errors.New("no node ever said ready")
	}
	evidence := fmt.Sprintf("%d such answers, and %d times without a majority; the slowest node to notice took %.0f%% of its time",
		len(h.Ready), outages, 100*closest)
	return evidence, problems.first()
}

// committedFor takes its times from the stopwatch.
func (p period) committedFor(node int32, writes []history.Write, watch stopwatch, from, to time.Duration) bool {
	acknowledged := func(w history.Write) time.Duration { return watch.at(writeEnd(w)) }
	for _, w := range since(writes, from, acknowledged) {
		if acknowledged(w) > to {
			break
		}
		if linked(p.nodes, node, w.Leader) {
			return true
		}
	}
	return false
}

// Decided tells a run that is under way when it has seen enough of the faults that
// struck at a time: the quorum has coped with them, or has violated a guarantee.
func Decided(h *history.History, struck time.Duration) bool {
	c := h.Conditions[len(h.Conditions)-1]
	p := period{limits: limitsUnder(c, h.Timers), nodes: c.Nodes, from: c.At, to: h.Length}
	watch := newStopwatch(since(h.Stalls, c.At-timeoutsPerElection*h.Timers.Raft, stallEnd), h.Timers.Raft)
	overdue := watch.at(p.to)-watch.at(p.from) > p.adapt+3*p.commit // by now the checkers have all that they need
	return overdue || p.coped(h, max(struck, c.At))
}

// coped reports whether a write has been quick since, if there is a majority,
// and whether only those nodes still say ready that can reach its leader.
func (p period) coped(h *history.History, struck time.Duration) bool {
	var quick *history.Write
	for _, w := range since(h.Writes, struck, writeEnd) {
		if w.Sent >= struck && writeEnd(w)-w.Sent <= p.commit/2 {
			quick = &w
		}
	}
	lately := p.to - 3*history.ReadyInterval
	return (quick != nil || !p.majority) && !slices.ContainsFunc(since(h.Ready, lately, readyEnd), func(r history.Ready) bool {
		return quick == nil || !linked(p.nodes, r.Node, quick.Leader)
	})
}

func faultsDuring(h *history.History, p period) string {
	var faults []string
	for _, f := range h.Faults {
		if f.From < p.to && p.from < f.To {
			faults = append(faults, fmt.Sprint(f.Kind, " ", f.Targets))
		}
	}
	return fmt.Sprintf("the faults %v from %v to %v", faults, millis(p.from), millis(p.to))
}

func millis(d time.Duration) time.Duration { return d.Round(time.Millisecond) }
