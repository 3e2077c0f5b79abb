package metadata

import (
	"cmp"
	"iter"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// Plan is a drain or a rebalance. The state keeps the latest, also after its end.
type Plan struct {
	ID     uuid.UUID  // zero if there never was one
	Drains []BrokerID // none for a rebalance
	By     string
	Pace
	// FewerRacks lets a partition end up in fewer racks than it had.
	FewerRacks bool

	StartedAt, EndedAt int64 // Unix ms
	Ended, Cancelled   bool
	// Done and Skipped count the moves that have ended.
	Done, Skipped int
	// Leftovers are some of the topics that a drain has found no move for.
	Leftovers []Leftover
}

// Pace bounds what a plan costs the brokers.
type Pace struct {
	MaxMoves int   // partitions that copy at a time
	Throttle int64 // bytes a second that a broker sends, and receives; 0 for no limit
}

// Leftover is a topic that keeps a replica on a drained broker for now.
type Leftover struct{ Topic, Reason string }

// Running reports whether the plan has begun, and not ended.
func (p Plan) Running() bool { return !p.ID.IsZero() && !p.Ended }

// Move is what a plan has yet to do to one partition. It is never changed in place.
type Move struct {
	From   []BrokerID // the replicas before the first swap
	Swaps  []Swap     // in order, each a reassignment of its own
	Leader BrokerID   // to be preferred in the end
}

// Swap puts one broker in the place of another.
type Swap struct{ Out, In BrokerID }

// Setting names a key in the config of a topic or, if Topic is zero, of a broker.
type Setting struct {
	Topic  uuid.UUID
	Broker BrokerID
	Key    string
}

// Compare orders settings.
func (s Setting) Compare(other Setting) int {
	return cmp.Or(s.Topic.Compare(other.Topic), s.Broker.Compare(other.Broker), cmp.Compare(s.Key, other.Key))
}

// Override is a value that the controller has given a setting for the time being.
type Override struct {
	Value  string
	Before *string // the operator's, if there was one
}

type planIndex struct {
	Plan
	waiting, started cow.Map[PartitionID, Move]
	overrides        cow.Map[Setting, Override]
}

// Plan returns the latest plan.
func (s *State) Plan() Plan { return s.plan.Plan }

// MoveCounts returns how many of the plan's moves wait for their turn, and how many have their first swap under way.
func (s *State) MoveCounts() (waiting, started int) {
	return s.plan.waiting.Len(), s.plan.started.Len()
}

// WaitingMoves visits the former. The state must not change meanwhile.
func (s *State) WaitingMoves() iter.Seq2[PartitionID, Move] { return s.plan.waiting.All() }

// NextWaitingMove returns the first of them from a position on.
func (s *State) NextWaitingMove(from PartitionID) (PartitionID, Move, bool) {
	return s.plan.waiting.Next(from)
}

// StartedMoves visits the latter, which may change meanwhile.
func (s *State) StartedMoves() iter.Seq2[PartitionID, Move] {
	return func(yield func(PartitionID, Move) bool) {
		id, move, ok := s.plan.started.Next(PartitionID{})
		for ok && yield(id, move) {
			id, move, ok = s.plan.started.Next(PartitionID{id.Topic, id.Index + 1})
		}
	}
}

// Overrides visits the overrides in order. The state must not change meanwhile.
func (s *State) Overrides() iter.Seq2[Setting, Override] { return s.plan.overrides.All() }
