package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// fencingGrace is how long past a session one leader may take to fence a dead
// broker. It is generous, because a starved leader gives brokers its lost time back.
const fencingGrace = 20 * time.Second

// session is a time for which the log shows a broker as unfenced.
type session struct {
	broker   int32
	from, to time.Duration
	ended    bool
}

// fairFencing goes by the heartbeats that were really sent: on a starved machine
// a broker that runs may still be silent.
func fairFencing(h *history.History, log *metadataLog) (string, error) {
	var problems findings
	var dead []session // each from its broker's outage on
	terms, silent := log.terms(h.Length), 0
	for _, s := range log.sessions(h.Length) {
		i := slices.IndexFunc(h.Outages, func(o history.Outage) bool {
			return o.Broker == s.broker && s.from <= o.At && o.At <= s.to+time.Millisecond
		})
		switch {
		case i >= 0:
			dead = append(dead, session{broker: s.broker, from: h.Outages[i].At, to: s.to})
			if r := longestTerm(terms, h.Outages[i].At, s.to); r.To-r.From > h.Session+fencingGrace {
				problems.add("broker %d died at %v, and node %d led for %v without fencing it", s.broker, h.Outages[i].At, r.Node, r.To-r.From)
			}
		case s.ended:
			silent++
			// A leader starts its sessions a moment before its first record.
			if silence := longestSilence(h.Heartbeats, terms, s); silence < h.Session*3/4 {
				problems.add("broker %d was fenced at %v, though no leader went more than %v without its heartbeats", s.broker, s.to, silence)
			}
		}
	}
	crashes := trueCrashes(h, dead, &problems)
	evidence := fmt.Sprintf("%d leaders, %d heartbeats, %d brokers stopped, %d fenced as crashed, %d fenced while running",
		len(terms), len(h.Heartbeats), len(dead), crashes, silent)
	return evidence, problems.first()
}

// trueCrashes gives each broker that a node counted as crashed a real outage of its own, from
// about that time. Silence is no excuse here. It returns how many the nodes counted.
func trueCrashes(h *history.History, dead []session, problems *findings) (counted int) {
	dead = slices.SortedFunc(slices.Values(dead), func(a, b session) int { return cmp.Compare(a.to, b.to) })
	last := map[int32]history.Sample{}
	for _, s := range slices.SortedFunc(slices.Values(h.Samples), func(a, b history.Sample) int { return cmp.Compare(a.At, b.At) }) {
		before := last[s.Node]
		last[s.Node] = s
		for range s.Crashes - before.Crashes { // none, if a restart has reset the count
			counted++
			i := slices.IndexFunc(dead, func(d session) bool { return d.from <= s.At && d.to >= before.At-fencingGrace })
			if i < 0 {
				problems.add("node %d fenced a broker as crashed between %v and %v, and none had stopped", s.Node, before.At, s.At)
				continue
			}
			dead = slices.Delete(dead, i, i+1)
		}
	}
	return counted
}

func (l *metadataLog) sessions(end time.Duration) (sessions []session) {
	open := map[int32]int{}
	set := func(broker int32, fenced bool, at time.Duration) {
		if i, unfenced := open[broker]; unfenced && fenced {
			sessions[i].to, sessions[i].ended = at, true
			delete(open, broker)
		} else if !unfenced && !fenced {
			open[broker] = len(sessions)
			sessions = append(sessions, session{broker: broker, from: at, to: end})
		}
	}
	for _, r := range l.records {
		switch change := r.Record.(type) {
		case *kraft.RegisterBroker:
			set(change.BrokerID, change.Fenced, r.at)
		case *kraft.BrokerRegistrationChange:
			if change.Fenced != 0 {
				set(change.BrokerID, change.Fenced == kraft.Fence, r.at)
			}
		}
	}
	return sessions
}

func (r Term) within(from, to time.Duration) Term {
	return Term{r.Node, max(r.From, from), min(r.To, to)}
}

func longestTerm(terms []Term, from, to time.Duration) (longest Term) {
	for _, r := range terms {
		r = r.within(from, to)
		if r.To-r.From > longest.To-longest.From {
			longest = r
		}
	}
	return longest
}

// longestSilence returns the longest that any one leader can have gone without
// hearing the broker. Fencing runs in slices, so a later leader may finish it.
func longestSilence(heartbeats []history.Heartbeat, terms []Term, s session) (longest time.Duration) {
	for _, r := range terms {
		if r.To < s.from || r.From > s.to {
			continue
		}
		r.To = min(r.To, s.to)
		var beats []history.Heartbeat
		for _, beat := range heartbeats {
			if beat.Broker == s.broker && beat.Node == r.Node && r.From <= beat.Sent && beat.Sent <= r.To {
				beats = append(beats, beat)
			}
		}
		heard := r.From // at the earliest
		for i, beat := range beats {
			// Without an answer, it had arrived once the node had let the broker connect again.
			arrived := beat.Answered
			if arrived == 0 && i+1 < len(beats) {
				arrived = beats[i+1].Sent
			}
			if arrived != 0 && arrived <= r.To {
				if arrived >= s.from {
					longest = max(longest, arrived-heard)
				}
				heard = beat.Sent
			}
		}
		longest = max(longest, r.To-heard)
	}
	return longest
}
