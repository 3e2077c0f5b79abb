package simulation

import (
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// audit reads every record as soon as it commits, in Kafka's form and from an
// FSM of its own, and holds the controllers and the brokers against that.
type audit struct {
	w       *world
	fsm     *fsm.FSM
	encoder feed.Encoder
	truth   *simbroker.Image
	sums    []uint32 // of the record at each offset

	leaders      map[leaderEpoch]int32
	removals     []*removal
	lapsed       map[int32]bool // brokers that have been silent for a session since they were unfenced
	messages     ledger
	graces       graces
	plans        planAudit
	unregistered []int32 // in the latest commit

	// What clients have asked for, and been told.
	doomed           map[uuid.UUID]bool
	created, deleted []uuid.UUID
	nextProducerID   int64
}

type leaderEpoch struct {
	metadata.PartitionID
	epoch int32
}

func newAudit(w *world) *audit {
	return &audit{
		w: w, fsm: fsm.New(math.MaxInt, w.must), truth: simbroker.NewImage(),
		leaders: map[leaderEpoch]int32{}, lapsed: map[int32]bool{}, doomed: map[uuid.UUID]bool{},
		graces:   newGraces(w),
		plans:    planAudit{w: w, before: metadata.Empty(), unplanned: map[metadata.PartitionID]bool{}},
		messages: ledger{w: w, acked: map[metadata.PartitionID]*message{}, excused: map[metadata.PartitionID]bool{}},
	}
}

// check runs after every commit.
func (a *audit) check() {
	a.unregistered = nil
	a.read()
	s := a.w.state()
	if detail := differences(s, a.truth); detail != "" {
		a.w.violate(EpochsAgree, "%s", detail)
	}
	a.graces.check(s)
	a.checkWrites(s)
	a.checkCounts(s)
	a.checkShortfalls(s)
	a.plans.check(s)
	a.w.clients.forgetReopened(s)
	if n := a.w.quorum.leader.Machine.InvalidTransitions(); n > 0 {
		a.w.violate(ValidTransitions, "%d transitions were refused", n)
	}
	a.w.report.Records, a.w.report.Deletions = len(a.sums), int(s.Counts.DeletionsCompleted)
	a.w.report.Closed, a.w.report.Reopened, a.w.report.Swept = int(s.Watch().Closed), int(s.Watch().Reopened), int(s.Watch().Deleted)
}

func (a *audit) read() {
	image := a.fsm.Image()
	data, err := a.encoder.Read(image.State, image.Feed, metadata.Offset(len(a.sums)), image.End, math.MaxInt)
	a.w.must(err)
	for entry, err := range kraft.Entries(data) {
		a.w.must(err)
		record, err := entry.Decode()
		a.w.must(err)
		if entry.Offset != int64(len(a.sums)) {
			a.w.violate(OneLog, "offset %d follows offset %d", entry.Offset, len(a.sums)-1)
		}
		a.sums = append(a.sums, a.sum(entry, record))
		a.observe(metadata.Offset(entry.Offset), record)
	}
}

func (a *audit) sum(entry kraft.Entry, record kraft.Record) uint32 {
	data, err := kraft.Marshal(record)
	a.w.must(err)
	return crc32.Update(uint32(entry.Epoch)<<8|uint32(entry.Version), crc32.IEEETable, data)
}

func (a *audit) observe(offset metadata.Offset, record kraft.Record) {
	if a.w.trace != nil {
		if line := a.describe(record); line != "" {
			a.w.logf("%4d %s", offset, line)
		}
	}
	switch r := record.(type) {
	case *kraft.BeginTransaction, *kraft.EndTransaction:
		return
	case *kraft.Topic:
		if r.Name == faultyTopic {
			a.w.violate(FaultsConfined, "what a rule wrote before it met a bug is committed")
		}
	case *kraft.RemoveTopic:
		a.observeRemoval(offset, r.TopicID)
	case *kraft.UnregisterBroker:
		a.unregistered = append(a.unregistered, r.BrokerID)
	case *kraft.BrokerRegistrationChange:
		a.observeFencing(r)
	case *kraft.Partition:
		a.plans.checkSpared(metadata.PartitionID{Topic: r.TopicID, Index: r.PartitionID}, r.Replicas, nil)
	case *kraft.PartitionChange:
		a.plans.checkChange(r)
		if r.LeaderRecoveryState == kraft.Recovering {
			delete(a.messages.acked, metadata.PartitionID{Topic: r.TopicID, Index: r.PartitionID})
		}
	}
	a.w.must(a.truth.Apply(record))
	if r, ok := record.(*kraft.PartitionChange); ok {
		id := metadata.PartitionID{Topic: r.TopicID, Index: r.PartitionID}
		if p := partitionIn(a.truth, id); p.Leader != kraft.NoLeader && !slices.Contains(p.ISR, p.Leader) {
			a.w.violate(LeaderInISR, "brokers are told that %d leads %s with the ISR %v", p.Leader, a.name(id), p.ISR)
		}
	}
}

func (a *audit) name(id metadata.PartitionID) string {
	if t := a.truth.TopicsByID[id.Topic]; t != nil {
		return fmt.Sprintf("%s-%d", t.Name, id.Index)
	}
	return fmt.Sprintf("%s-%d", id.Topic, id.Index)
}

func (a *audit) checkRead(b *broker, entry kraft.Entry, record kraft.Record) {
	if entry.Offset != int64(b.end) || a.sums[b.end] != a.sum(entry, record) {
		a.w.violate(OneLog, "broker %d asked for offset %d, and got another record: %+v at %d", b.id, b.end, record, entry.Offset)
	}
}

// checkLeader is for a replica that has just been told that it leads.
func (a *audit) checkLeader(r *replica) {
	key := leaderEpoch{r.id, r.leaderEpoch}
	if other, claimed := a.leaders[key]; claimed && other != r.b.id {
		a.w.violate(OneLeader, "brokers %d and %d both lead %s in epoch %d", other, r.b.id, a.name(r.id), r.leaderEpoch)
	}
	a.leaders[key] = r.b.id
	if p := partitionIn(a.truth, r.id); p != nil && p.LeaderEpoch == r.leaderEpoch {
		a.messages.checkHolds(r)
	}
}

// checkOpening is for a broker that has been told to start, and reports whether it still leads
// from its earlier life. It must not act on that: its followers would cut their logs back to what
// survived its crash, and a coordinator would write over what they have.
func (a *audit) checkOpening(b *broker) (stale bool) {
	for _, r := range b.replicas() {
		if p := b.assigned(r.id); p != nil && p.Leader == b.id {
			stale = true
			if strings.HasPrefix(a.name(r.id), "__") {
				a.w.violate(MessagesSurvive, "broker %d starts as the leader of %s, from its earlier life", b.id, a.name(r.id))
			}
		}
	}
	return stale
}

// checkAccepting is for such a broker when it is unfenced, which is when Kafka starts to accept connections.
func (a *audit) checkAccepting(b *broker) {
	if int64(b.applied) <= b.epoch {
		a.w.violate(MessagesSurvive, "broker %d accepts connections as a leader from its earlier life", b.id)
	}
}

func (a *audit) checkWrites(s *metadata.State) {
	a.created = slices.DeleteFunc(a.created, func(id uuid.UUID) bool { return a.doomed[id] })
	for _, id := range a.created {
		if a.truth.TopicsByID[id] == nil {
			a.w.violate(WritesSurvive, "topic %s was created, and is missing", id)
		}
	}
	a.deleted = slices.DeleteFunc(a.deleted, func(id uuid.UUID) bool { return s.Topic(id) == nil })
	for _, id := range a.deleted {
		if s.Topic(id).Queued == nil && !a.graces.mayReturn[id] {
			a.w.violate(WritesSurvive, "topic %q was deleted, and is neither gone nor queued", s.Topic(id).Name)
		}
	}
}

func (a *audit) checkProducerIDs(start int64, count int32) {
	if start < a.nextProducerID {
		a.w.violate(UniqueProducers, "a block starts at %d, but the ids below %d have been given out", start, a.nextProducerID)
	}
	a.nextProducerID = start + int64(count)
}

func (a *audit) noteLapses() {
	for _, b := range a.w.brokers {
		if a.w.now.Sub(b.heardAt) >= sessionTimeout {
			a.lapsed[b.id] = true
		}
	}
}

func (a *audit) observeFencing(r *kraft.BrokerRegistrationChange) {
	b := a.w.brokers[r.BrokerID-1]
	switch {
	case r.Fenced == kraft.Unfence:
		a.lapsed[b.id] = a.w.now.Sub(b.heardAt) >= sessionTimeout
	case r.Fenced == kraft.Fence && !a.lapsed[b.id] && b.running() && b.epoch == r.BrokerEpoch && !b.stopping:
		a.w.violate(LiveNotFenced, "broker %d is fenced, though it was never silent for a session", b.id)
	}
}

func (a *audit) checkDeadFenced() {
	w := a.w
	for _, b := range w.brokers {
		silence := min(w.now.Sub(b.heardAt), w.now.Sub(w.quorum.leader.since))
		if silence > sessionTimeout+tickLength && w.state().Broker(metadata.BrokerID(b.id)).Live() {
			w.violate(DeadFenced, "broker %d is live after %s of silence", b.id, silence)
		}
	}
}

// unfinished returns what a cluster with no faults has yet to do, if anything.
func (a *audit) unfinished() (Guarantee, string) {
	s := a.w.state()
	for _, b := range a.w.brokers {
		if !b.serving() || b.stopping || !a.truth.Active(b.id) || a.truth.Brokers[b.id].BrokerEpoch != b.epoch {
			return Heals, fmt.Sprintf("broker %d is not in service", b.id)
		}
	}
	for id, t := range s.Topics() {
		for index, p := range a.truth.TopicsByID[id].Partitions {
			if p.Leader == kraft.NoLeader || len(p.ISR) < len(p.Replicas) || p.LeaderRecoveryState != kraft.Recovered {
				return Heals, fmt.Sprintf("%s-%d is %s", t.Name, index, describePartition(&p))
			}
		}
	}
	switch c := s.Counts; {
	case c.RemovedTopics+c.QueuedTopics > 0:
		return DeletionsEnd, fmt.Sprintf("%d deletions are pending", c.RemovedTopics+c.QueuedTopics)
	case s.Plan().Running():
		return PlansEnd, fmt.Sprintf("the plan is still %+v", s.Plan())
	case c.Reassignments+c.Replicas[metadata.ReplicaNew]+c.Replicas[metadata.ReplicaOffline] > 0:
		return Heals, fmt.Sprintf("the counts are %+v", c)
	}
	return a.w.clients.unfinished(s)
}
