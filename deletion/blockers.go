package deletion

import (
	"cmp"
	"slices"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// Blocker is all that the backlog awaits from one broker for one reason.
type Blocker struct {
	Broker   int32  `json:"broker"`
	Reason   Reason `json:"reason"`
	Topics   int    `json:"topics"`
	Replicas int    `json:"replicas"`
}

// Blockers sums up the waits of the backlog, by broker and reason. It stops,
// and reports partial, once the Cost of what it has counted reaches budget.
func Blockers(s *metadata.State, budget int) (blockers []Blocker, partial bool) {
	var sums tally
	for entry := range Backlog(s, Place{}) {
		if budget <= 0 {
			return sums.blockers(), true
		}
		budget -= entry.Cost()
		if entry.queued != nil {
			sums.addQueued(entry)
			continue
		}
		for _, replicas := range entry.removed.Remaining {
			sums.add(entry.Place, replicas.Broker, reasonFor(s, replicas), len(replicas.Partitions))
		}
	}
	return sums.blockers(), false
}

// Summary is Blockers at a cost that does not grow with the removed topics. It
// counts all of them, and spends its budget only on the partitions of queued ones.
func Summary(s *metadata.State, budget int) (blockers []Blocker, partial bool) {
	var sums tally
	for _, awaited := range s.Awaited() {
		sums.addAwaited(s, awaited)
	}
	for t := range s.QueuedWithoutGrace() {
		entry := Entry{Name: t.Name, Place: Place{Queued: t.ID}, queued: t}
		if budget <= 0 {
			return sums.blockers(), true
		}
		budget -= entry.Cost()
		sums.addQueued(entry)
	}
	return sums.blockers(), false
}

// tally is sorted by broker, then reason.
type tally []sum

type sum struct {
	Blocker
	last Place // of the topic counted last
}

func (t *tally) blockers() []Blocker {
	blockers := make([]Blocker, len(*t))
	for i, counted := range *t {
		blockers[i] = counted.Blocker
	}
	return blockers
}

func (t *tally) addQueued(entry Entry) {
	if entry.queued.Grace != nil {
		return
	}
	for _, p := range entry.queued.Partitions() {
		if p.Reassigning() {
			for _, broker := range statemachine.Lagging(p) {
				t.add(entry.Place, broker, Reassignment, 1)
			}
		}
	}
}

func (t *tally) addAwaited(s *metadata.State, awaited metadata.Awaited) {
	var reasons []Reason // under each, the topics count once
	for _, in := range awaited.Dirs {
		reason := reasonFor(s, metadata.BrokerReplicas{Broker: awaited.Broker, Dir: in.Dir})
		counted := t.of(awaited.Broker, reason)
		counted.Replicas += in.Replicas
		if !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
			counted.Topics += awaited.Topics
		}
	}
}

func (t *tally) add(topic Place, broker metadata.BrokerID, reason Reason, replicas int) {
	counted := t.of(broker, reason)
	if counted.Topics == 0 || counted.last != topic {
		counted.Topics, counted.last = counted.Topics+1, topic
	}
	counted.Replicas += replicas
}

func (t *tally) of(broker metadata.BrokerID, reason Reason) *sum {
	key := sum{Blocker: Blocker{Broker: int32(broker), Reason: reason}}
	i, found := slices.BinarySearchFunc(*t, key, func(a, b sum) int {
		return cmp.Or(cmp.Compare(a.Broker, b.Broker), cmp.Compare(a.Reason, b.Reason))
	})
	if !found {
		*t = slices.Insert(*t, i, key)
	}
	return &(*t)[i]
}

func reasonFor(s *metadata.State, replicas metadata.BrokerReplicas) Reason {
	switch obstacleTo(s, replicas) {
	case brokerFenced:
		return BrokerFenced
	case dirFailed:
		return DirectoryFailed
	default:
		return Acknowledgement
	}
}
