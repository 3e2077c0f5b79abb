package metadata

import (
	"cmp"
	"iter"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// DeletionHistorySize is the number of completed deletions that are remembered.
const DeletionHistorySize = 1000

// DeleteRequest says who asked for a deletion, and when.
type DeleteRequest struct {
	At int64 // Unix ms
	By string
}

func (r *DeleteRequest) walk(c *codec) {
	number(c, &r.At)
	c.text(&r.By)
}

// Deletion is a removed topic, and what its brokers still have to give up. It
// is known by its offset, so it never touches a later topic of the same name.
type Deletion struct {
	Topic       uuid.UUID
	Name        string
	Offset      Offset // of the RemoveTopicRecord
	Request     DeleteRequest
	Remaining   []BrokerReplicas // by broker, then directory
	CompletedAt int64            // Unix ms; zero until none remain
	Shape       *Shape           // nil for a topic that was removed under format 1
}

// Since returns from when the deletion counts as waiting, in Unix ms. A grace is no wait.
func (d *Deletion) Since() int64 {
	if d.Shape != nil && d.Shape.GraceEndedAt != 0 {
		return d.Shape.GraceEndedAt
	}
	return d.Request.At
}

// BrokerReplicas is the replicas of a removed topic in one directory of one broker.
// Whatever blocks or acknowledges one of them does so for all, so they have
// one state.
type BrokerReplicas struct {
	Broker     BrokerID
	Dir        DirRef
	State      ReplicaState
	Partitions []int32
}

// replicasByBroker counts the replicas first, so that all their indexes fit in one allocation.
func replicasByBroker(t *Topic) []BrokerReplicas {
	places, sizes := make([]int64, 0, 8), make([]int, 0, 8)
	place := func(r Replica) int64 { return int64(r.Broker)<<32 | int64(r.Dir) }
	var hints [64]int // where the place of a broker with these low bits was last found
	search := func(r Replica) (i int, known bool) {
		hint := &hints[r.Broker&63]
		if *hint < len(places) && places[*hint] == place(r) {
			return *hint, true
		}
		*hint, known = slices.BinarySearch(places, place(r))
		return *hint, known
	}
	for _, c := range t.chunks {
		for _, r := range c.replicas {
			i, known := search(r)
			if !known {
				places, sizes = slices.Insert(places, i, place(r)), slices.Insert(sizes, i, 0)
			}
			sizes[i]++
		}
	}
	var remaining []BrokerReplicas
	remaining, indexes := slices.Grow(remaining, len(places)), make([]int32, t.replicas)
	for i, p := range places {
		remaining = append(remaining, BrokerReplicas{BrokerID(p >> 32), DirRef(p), ReplicaOffline, indexes[:0:sizes[i]]})
		indexes = indexes[sizes[i]:]
	}
	for index := range t.size {
		for _, r := range t.Partition(index).Replicas {
			i, _ := search(r)
			remaining[i].Partitions = append(remaining[i].Partitions, index)
		}
	}
	return remaining
}

// Has reports whether any replica is in a state.
func (d *Deletion) Has(state ReplicaState) bool {
	return slices.ContainsFunc(d.Remaining, func(replicas BrokerReplicas) bool { return replicas.State == state })
}

// Awaits reports whether a broker still has replicas to give up.
func (d *Deletion) Awaits(broker BrokerID) bool {
	return slices.ContainsFunc(d.Remaining, func(replicas BrokerReplicas) bool { return replicas.Broker == broker })
}

type deletionIndex struct {
	pending   cow.Map[Offset, *Deletion]
	requested cow.Map[moment, struct{}] // the pending ones, by Since
	completed cow.Map[moment, *Deletion]
	awaited   cow.Map[awaitedKey, awaitedSum] // the pending ones, summed up
	left      cow.Map[LeftKey, LeftBehind]
}

// moment orders deletions by a time in their lives.
type moment struct {
	at     int64
	offset Offset
}

func (a moment) Compare(b moment) int {
	return cmp.Or(cmp.Compare(a.at, b.at), a.offset.Compare(b.offset))
}

// Deletions visits the pending deletions from an offset on, oldest first.
func (s *State) Deletions(from Offset) iter.Seq2[Offset, *Deletion] {
	return s.deletions.pending.From(from)
}

// NextDeletion returns the first pending deletion from an offset on, or nil.
func (s *State) NextDeletion(from Offset) *Deletion {
	_, d, _ := s.deletions.pending.Next(from)
	return d
}

// OldestDeleteRequest returns the time of the oldest pending deletion, in Unix ms.
func (s *State) OldestDeleteRequest() (int64, bool) {
	oldest, _, ok := s.deletions.requested.Next(moment{})
	return oldest.at, ok
}

// CompletedDeletions returns the latest completed deletions, oldest first.
func (s *State) CompletedDeletions() []*Deletion {
	history := make([]*Deletion, 0, s.deletions.completed.Len())
	for _, d := range s.deletions.completed.All() {
		history = append(history, d)
	}
	return history
}

func (s *State) addDeletion(d *Deletion) {
	if len(d.Remaining) > 0 {
		s.deletions.requested.Set(s.editor, moment{d.Since(), d.Offset}, struct{}{})
	}
	for group := range perBroker(d.Remaining) {
		s.countAwaited(group, +1)
	}
	s.putDeletion(d)
}

func (s *State) putDeletion(d *Deletion) {
	if len(d.Remaining) > 0 {
		s.deletions.pending.Set(s.editor, d.Offset, d)
		s.Counts.countDeletion(d, +1)
		return
	}
	history := &s.deletions.completed
	history.Set(s.editor, moment{d.CompletedAt, d.Offset}, d)
	if history.Len() > DeletionHistorySize {
		oldest, _, _ := history.Next(moment{})
		history.Delete(s.editor, oldest)
	}
}

// AdvanceDeletion sets the states of a deletion's remaining replicas. Those that
// cease to exist are dropped, and the deletion completes with the last of them.
type AdvanceDeletion struct {
	Offset     Offset
	States     []ReplicaState // one for each of Remaining
	LeftBehind int            // replicas whose files may outlive this step
}

func (r *AdvanceDeletion) kind() kind   { return kindAdvanceDeletion }
func (r *AdvanceDeletion) offsets() int { return 0 }

func (r *AdvanceDeletion) walk(c *codec) {
	number(c, &r.Offset)
	numbers(c, &r.States)
	number(c, &r.LeftBehind)
}

func (r *AdvanceDeletion) apply(s *State) error {
	before, ok := s.deletions.pending.Get(r.Offset)
	if !ok || len(before.Remaining) != len(r.States) {
		return faultf("no deletion at offset %d has replicas in %d directories", r.Offset, len(r.States))
	}
	after := *before
	after.Remaining = nil
	for i, replicas := range before.Remaining {
		replicas.State = r.States[i]
		if !replicas.State.valid() {
			return faultf("replica state %d does not exist", replicas.State)
		}
		if replicas.State != ReplicaNonExistent {
			after.Remaining = append(slices.Grow(after.Remaining, len(before.Remaining)-i), replicas)
		}
	}
	s.noteDeletion(before, r.States, len(after.Remaining) == 0)
	s.recountAwaited(before.Remaining, after.Remaining)
	s.Counts.countDeletion(before, -1)
	s.Counts.ReplicasLeftBehind += int64(r.LeftBehind)
	if len(after.Remaining) == 0 {
		after.CompletedAt = s.Time
		s.deletions.pending.Delete(s.editor, r.Offset)
		s.deletions.requested.Delete(s.editor, moment{before.Since(), r.Offset})
		s.Counts.DeletionsCompleted++
	}
	s.putDeletion(&after)
	return nil
}

// RestoreDeletion brings a pending or completed deletion back from a snapshot.
type RestoreDeletion struct{ Deletion }

func (r *RestoreDeletion) kind() kind {
	if r.Shape != nil {
		return kindRestoreShaped
	}
	return kindRestoreDeletion
}

func (r *RestoreDeletion) offsets() int { return 0 }

func (r *RestoreDeletion) walk(c *codec) {
	c.id(&r.Topic)
	c.text(&r.Name)
	number(c, &r.Offset)
	r.Request.walk(c)
	number(c, &r.CompletedAt)
	list(c, &r.Remaining, func(replicas *BrokerReplicas) {
		number(c, &replicas.Broker)
		number(c, &replicas.Dir)
		number(c, &replicas.State)
		numbers(c, &replicas.Partitions)
	})
	if r.Shape != nil {
		r.Shape.walk(c)
	}
}

func (r *RestoreDeletion) apply(s *State) error {
	for _, replicas := range r.Remaining {
		if !replicas.State.valid() || !s.declared(replicas.Dir) {
			return faultf("the deletion of %q has an impossible replica", r.Name)
		}
	}
	s.addDeletion(&r.Deletion)
	return nil
}
