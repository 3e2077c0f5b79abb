package simulation

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// removal is a removed topic, as Kafka's records alone describe it.
type removal struct {
	name     string
	offset   metadata.Offset
	replicas []place // those that the controller still waits for
}

type place struct {
	broker int32
	dir    uuid.UUID
}

func (a *audit) observeRemoval(offset metadata.Offset, id uuid.UUID) {
	t := a.truth.TopicsByID[id]
	if clients := a.w.clients; !a.doomed[id] && clients.deleted < a.w.state().Watch().Deleted {
		clients.checkUnused(id)
		clients.deleted++
		a.doomed[id] = true
	}
	if !a.doomed[id] {
		a.w.violate(WritesSurvive, "topic %q is removed, and nobody asked for that", t.Name)
	}
	a.graces.checkRemoval(t)
	r := &removal{name: t.Name, offset: offset}
	for _, p := range t.Partitions {
		for i, broker := range p.Replicas {
			if a.truth.Brokers[broker] != nil { // nothing waits for one that is not registered
				r.replicas = append(r.replicas, place{broker, p.Directories[i]})
			}
		}
	}
	a.removals = append(a.removals, r)
}

// checkCounts counts everything again. Only what Kafka's records cannot show,
// such as which live replicas are new, is taken from the state.
func (a *audit) checkCounts(s *metadata.State) {
	want, gauges := metadata.Counts{Totals: s.Counts.Totals}, deletion.Gauges{}
	loads := make([]metadata.Load, len(a.w.brokers)+1)
	for id, t := range s.Topics() {
		replicas, moving := a.countTopic(a.truth.TopicsByID[id], t.Suspended(), &want, loads)
		if t.Queued != nil {
			want.QueuedTopics, want.QueuedReplicas = want.QueuedTopics+1, want.QueuedReplicas+replicas
			want.DueTopics, want.GraceTopics = want.DueTopics+count(moving == 0 && t.Grace == nil), want.GraceTopics+count(t.Grace != nil)
			gauges.IneligibleTopics, gauges.IneligibleReplicas = gauges.IneligibleTopics+1, gauges.IneligibleReplicas+replicas
		}
		for _, p := range t.Partitions() {
			for _, r := range p.Replicas {
				want.Replicas[r.State]++
			}
		}
	}
	a.removals = slices.DeleteFunc(a.removals, func(r *removal) bool {
		started, blocked := a.countRemoval(s, r)
		want.Replicas[metadata.ReplicaDeletionStarted] += started
		want.Replicas[metadata.ReplicaDeletionIneligible] += blocked
		want.RemovedTopics, want.BlockedTopics = want.RemovedTopics+count(started+blocked > 0), want.BlockedTopics+count(blocked > 0)
		gauges.Topics, gauges.Replicas = gauges.Topics+count(started > 0 && blocked == 0), gauges.Replicas+started
		gauges.IneligibleTopics, gauges.IneligibleReplicas = gauges.IneligibleTopics+count(blocked > 0), gauges.IneligibleReplicas+blocked
		return len(r.replicas) == 0
	})
	if want != s.Counts || gauges != deletion.Measure(s) {
		a.w.violate(TrueGauges, "the controller has %+v and %+v, and a recount gives %+v and %+v", s.Counts, deletion.Measure(s), want, gauges)
	}
	summary, _ := deletion.Summary(s, math.MaxInt)
	if blockers, _ := deletion.Blockers(s, math.MaxInt); !slices.Equal(summary, blockers) {
		a.w.violate(TrueGauges, "the controller's index gives the blockers %+v, and a recount gives %+v", summary, blockers)
	}
	for id, load := range loads {
		load.Broker = metadata.BrokerID(id)
		if load != s.Load(load.Broker) {
			a.w.violate(TrueGauges, "the controller has %+v, and a recount gives %+v", s.Load(load.Broker), load)
		}
	}
}

func count(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (a *audit) countTopic(t *simbroker.Topic, suspended bool, c *metadata.Counts, loads []metadata.Load) (replicas, moving int) {
	for i := range t.Partitions {
		p := &t.Partitions[i]
		c.OfflinePartitions += count(p.Leader == kraft.NoLeader && !suspended)
		c.Imbalanced += count(p.Leader != p.Replicas[0] && !suspended)
		replicas, moving = replicas+len(p.Replicas), moving+count(len(p.AddingReplicas)+len(p.RemovingReplicas) > 0)
		for _, id := range p.Replicas {
			loads[id].Replicas++
			loads[id].Leaders += count(id == p.Leader)
		}
	}
	c.Topics, c.Partitions, c.Reassignments = c.Topics+1, c.Partitions+len(t.Partitions), c.Reassignments+moving
	return replicas, moving
}

// countRemoval drops the replicas that the controller has given up, if it had
// the right to, and sorts the rest by what Kafka's records say of their brokers.
func (a *audit) countRemoval(s *metadata.State, r *removal) (started, blocked int) {
	var remaining []metadata.BrokerReplicas
	if del := s.NextDeletion(r.offset); del != nil && del.Offset == r.offset {
		remaining = del.Remaining
	}
	r.replicas = slices.DeleteFunc(r.replicas, func(p place) bool {
		i := slices.IndexFunc(remaining, func(replicas metadata.BrokerReplicas) bool {
			return int32(replicas.Broker) == p.broker && s.DirID(replicas.Dir) == p.dir
		})
		known, registration := s.Broker(metadata.BrokerID(p.broker)), a.truth.Brokers[p.broker]
		switch {
		case i < 0:
			a.checkLetGo(r, p, known)
		case known != nil && known.Reconciling: // its replicas follow it a slice at a time
			blocked += count(remaining[i].State == metadata.ReplicaDeletionIneligible)
		default:
			blocked += count(registration == nil || registration.Fenced || !p.dir.Reserved() && !slices.Contains(registration.LogDirs, p.dir))
		}
		return i < 0
	})
	return len(r.replicas) - blocked, blocked
}

func (a *audit) checkLetGo(r *removal, p place, known *metadata.Broker) {
	b := a.w.brokers[p.broker-1]
	unregistered := known == nil || known.Leaving == metadata.ToUnregister || slices.Contains(a.unregistered, b.id)
	if !unregistered && b.actedOn <= r.offset && (p.dir.Reserved() || slices.Contains(b.dirs, p.dir)) {
		a.w.violate(DeletionsEnd, "the replica of %q on broker %d counts as deleted, but the broker has not acted on offset %d",
			r.name, b.id, r.offset)
	}
}

// differences returns the first way in which brokers' metadata is not the state.
func differences(s *metadata.State, image *simbroker.Image) string {
	if s.Counts.Topics != len(image.Topics) || len(s.Brokers()) != len(image.Brokers) || s.NextProducerID != image.NextProducerID {
		return "brokers have other topics, brokers or producer ids than the controller"
	}
	for _, b := range s.Brokers() {
		seen := image.Brokers[int32(b.ID)]
		if seen == nil || seen.BrokerEpoch != b.Epoch || seen.Fenced != b.Fenced || seen.InControlledShutdown != b.ShuttingDown ||
			!slices.Equal(seen.LogDirs, b.Dirs) || !slices.Equal(seen.CordonedLogDirs, b.Cordoned) {
			return fmt.Sprintf("brokers see %+v, and the controller has %+v", seen, b)
		}
	}
	for id, t := range s.Topics() {
		seen := image.TopicsByID[id]
		if seen == nil || seen.Name != t.Name || len(seen.Partitions) != int(t.Size()) {
			return fmt.Sprintf("brokers see topic %q as %+v", t.Name, seen)
		}
		for index, p := range t.Partitions() {
			if !samePartition(s, p, &seen.Partitions[index]) {
				return fmt.Sprintf("brokers see %s-%d as %s, and the controller has %+v", t.Name, index, describePartition(&seen.Partitions[index]), p)
			}
		}
	}
	return ""
}

func samePartition(s *metadata.State, p metadata.Partition, seen *kraft.Partition) bool {
	if int32(p.Leader) != seen.Leader || p.LeaderEpoch != seen.LeaderEpoch || p.PartitionEpoch != seen.PartitionEpoch ||
		p.Recovering != (seen.LeaderRecoveryState == kraft.Recovering) || len(p.Replicas) != len(seen.Replicas) {
		return false
	}
	for i, r := range p.Replicas {
		if int32(r.Broker) != seen.Replicas[i] || s.DirID(r.Dir) != seen.Directories[i] {
			return false
		}
	}
	same := func(role metadata.Role, ids []int32) bool {
		return p.Count(role) == len(ids) && !slices.ContainsFunc(ids, func(id int32) bool {
			r := p.Replica(metadata.BrokerID(id))
			return r == nil || !r.Is(role)
		})
	}
	return same(metadata.InISR, seen.ISR) && same(metadata.InELR, seen.ELR) && same(metadata.LastLeader, seen.LastKnownELR) &&
		same(metadata.Adding, seen.AddingReplicas) && same(metadata.Removing, seen.RemovingReplicas)
}

// checkShortfalls counts again the partitions that lack replicas in sync.
func (a *audit) checkShortfalls(s *metadata.State) {
	var underReplicated, underMinISR int
	for id, t := range s.Topics() {
		minISR := a.w.minISR
		if text, ok := t.Config.Get("min.insync.replicas"); ok {
			minISR, _ = strconv.Atoi(text)
		}
		for _, p := range a.truth.TopicsByID[id].Partitions {
			underReplicated += count(!t.Suspended() && len(p.ISR) < len(p.Replicas)-len(p.AddingReplicas))
			underMinISR += count(!t.Suspended() && len(p.ISR) < min(minISR, len(p.Replicas)))
		}
	}
	if s.UnderReplicated() != underReplicated || s.UnderMinISR(a.w.minISR) != underMinISR {
		a.w.violate(TrueGauges, "the controller has %d partitions under-replicated and %d under their minimum, and a recount gives %d and %d",
			s.UnderReplicated(), s.UnderMinISR(a.w.minISR), underReplicated, underMinISR)
	}
}
