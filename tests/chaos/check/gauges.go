package check

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"time"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// trueGauges replays the log up to each scrape, and counts. From the node it
// takes only which deletions are queued or in their grace, and which acknowledgements
// have been committed, and it checks that brokers really sent those.
func trueGauges(h *history.History, log *metadataLog) (string, error) {
	model := recount{image: simbroker.NewImage(), removals: map[int64]map[int32]int{}, acks: acknowledgements(h.Heartbeats)}
	samples := slices.SortedStableFunc(slices.Values(h.Samples), func(a, b history.Sample) int { return cmp.Compare(a.Position, b.Position) })
	counted, busy := 0, 0
	for _, s := range samples {
		if s.End > int64(len(log.records)) {
			model.fail(s, "has a log that ends at %d, and brokers were shown only %d", s.End, len(log.records))
			break
		}
		if s.Private != nil {
			model.advance(log, s.End)
			model.compare(s)
			counted, busy = counted+1, busy+count(s.Gauges.Backlog != history.Backlog{})
		}
	}
	last := map[int32]history.Sample{}
	for _, s := range samples {
		last[s.Node] = s
	}
	for _, s := range last {
		if h.Drained && s.Gauges.Backlog != (history.Backlog{}) {
			model.fail(s, "ends with the backlog %+v, though nothing blocks it", s.Gauges.Backlog)
		}
	}
	return fmt.Sprintf("%d scrapes, %d with a backlog, %d deletions", counted, busy, model.removed), model.problems.first()
}

// recount is the model of the gauges.
type recount struct {
	image    *simbroker.Image
	end      int64
	removals map[int64]map[int32]int // by offset: the replicas of each broker that is awaited
	removed  int
	acks     map[int32][]history.Heartbeat // empty if the brokers were stock ones
	problems findings
}

func (m *recount) fail(s history.Sample, format string, args ...any) {
	m.problems = append(m.problems, fmt.Sprintf("at %v and position %d, node %d ", s.At, s.Position, s.Node)+fmt.Sprintf(format, args...))
}

func (m *recount) advance(log *metadataLog, end int64) {
	for ; m.end < end; m.end++ {
		r := log.records[m.end].Record
		if removal, ok := r.(*kraft.RemoveTopic); ok {
			m.removals[m.end] = replicasByBroker(m.image.TopicsByID[removal.TopicID])
			m.removed++
		}
		_ = apply(m.image, r) // agreed reports a record that does not apply
	}
}

func replicasByBroker(t *simbroker.Topic) map[int32]int {
	replicas := map[int32]int{}
	for i := 0; t != nil && i < len(t.Partitions); i++ {
		for _, broker := range t.Partitions[i].Replicas {
			replicas[broker]++
		}
	}
	return replicas
}

func (m *recount) compare(s history.Sample) {
	m.dropAcknowledged(s)
	got, want := s.Gauges, m.cluster(s.Private.Suspended)
	want.Backlog = m.backlog(s.Private)
	if s.Private.Reconciling { // a broker's replicas change sides a slice at a time
		got.Backlog, want.Backlog = sum(got.Backlog), sum(want.Backlog)
	}
	if got != want {
		m.fail(s, "shows %+v, and a recount gives %+v", got, want)
	}
}

func sum(b history.Backlog) history.Backlog {
	return history.Backlog{TopicsToDelete: b.TopicsToDelete + b.IneligibleTopics, ReplicasToDelete: b.ReplicasToDelete + b.IneligibleReplicas}
}

func (m *recount) dropAcknowledged(s history.Sample) {
	for offset, replicas := range m.removals {
		for broker := range replicas {
			if slices.Contains(s.Private.Awaited[offset], broker) {
				continue
			}
			if len(m.acks) > 0 && !acknowledged(m.acks[broker], offset, s.At) {
				m.fail(s, "counts the removal at offset %d as done on broker %d, which had not acknowledged it", offset, broker)
			}
			delete(replicas, broker)
		}
		if len(replicas) == 0 {
			delete(m.removals, offset)
		}
	}
}

func (m *recount) cluster(suspended []uuid.UUID) (g history.Gauges) {
	for _, t := range m.image.Topics {
		g.Topics, g.Partitions = g.Topics+1, g.Partitions+len(t.Partitions)
		for i := range t.Partitions {
			g.OfflinePartitions += count(t.Partitions[i].Leader == kraft.NoLeader && !slices.Contains(suspended, t.ID))
		}
	}
	for _, b := range m.image.Brokers {
		g.ActiveBrokers, g.FencedBrokers = g.ActiveBrokers+count(!b.Fenced), g.FencedBrokers+count(b.Fenced)
	}
	return g
}

func (m *recount) backlog(private *history.Private) (b history.Backlog) {
	for _, id := range private.Queued {
		b.IneligibleTopics++
		for _, replicas := range replicasByBroker(m.image.TopicsByID[id]) {
			b.IneligibleReplicas += replicas
		}
	}
	for _, removal := range m.removals {
		all, blocked := 0, 0
		for broker, replicas := range removal {
			all, blocked = all+replicas, blocked+replicas*count(m.image.Brokers[broker] == nil || m.image.Brokers[broker].Fenced)
		}
		b.TopicsToDelete, b.ReplicasToDelete = b.TopicsToDelete+count(blocked == 0), b.ReplicasToDelete+all-blocked
		b.IneligibleTopics, b.IneligibleReplicas = b.IneligibleTopics+count(blocked > 0), b.IneligibleReplicas+blocked
	}
	return b
}

// acknowledgements keeps, for each broker, the heartbeats that reached further
// than all before them.
func acknowledgements(heartbeats []history.Heartbeat) map[int32][]history.Heartbeat {
	acks := map[int32][]history.Heartbeat{}
	for _, beat := range heartbeats {
		if earlier := acks[beat.Broker]; len(earlier) == 0 || beat.Acknowledges > earlier[len(earlier)-1].Acknowledges {
			acks[beat.Broker] = append(earlier, beat)
		}
	}
	return acks
}

func acknowledged(acks []history.Heartbeat, offset int64, by time.Duration) bool {
	i := sort.Search(len(acks), func(i int) bool { return acks[i].Acknowledges >= offset })
	return i < len(acks) && acks[i].Sent <= by
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
