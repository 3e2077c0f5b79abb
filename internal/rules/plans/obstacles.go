package plans

import (
	"slices"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Obstacle is why a partition cannot move now. The empty one is none.
type Obstacle string

// The obstacles. Their names are stored, and shown in JSON.
const (
	DeletionQueued Obstacle = "deletion_queued"
	TopicMoving    Obstacle = "topic_closing_or_reopening"
	Reassigning    Obstacle = "other_reassignment"
	NoLeader       Obstacle = "no_leader"
	TargetDown     Obstacle = "target_broker_down"
	NoBroker       Obstacle = "no_broker_to_take_it"
	NoRack         Obstacle = "would_lose_a_rack"
)

// maxLeftovers bounds the topics that a drain names as waiting.
const maxLeftovers = 20

// claimed returns whatever else has a say in where a partition goes.
func claimed(s *metadata.State, t *metadata.Topic, p metadata.Partition) Obstacle {
	switch {
	case t.Queued != nil:
		return DeletionQueued
	case s.Usage(t.ID).Closure.Moving():
		return TopicMoving
	case p.Reassigning():
		return Reassigning
	}
	return ""
}

// Blocked returns why a waiting move cannot start, even with room for it.
func Blocked(s *metadata.State, id metadata.PartitionID, move metadata.Move) Obstacle {
	t := s.Topic(id.Topic)
	if t == nil {
		return ""
	}
	p := t.Partition(id.Index)
	switch obstacle := claimed(s, t, p); {
	case obstacle != "" || len(move.Swaps) == 0:
		return obstacle
	case p.Leader == metadata.NoLeader:
		return NoLeader
	case !s.Broker(move.Swaps[0].In).Active():
		return TargetDown
	}
	return ""
}

func noteLeftover(leftovers []metadata.Leftover, t *metadata.Topic, why Obstacle) []metadata.Leftover {
	leftover := metadata.Leftover{Topic: t.Name, Reason: string(why)}
	if len(leftovers) == maxLeftovers || slices.Contains(leftovers, leftover) {
		return leftovers
	}
	return append(leftovers, leftover)
}

// Lapsed reports whether what kept a leftover in place has plainly passed since it was noted.
func Lapsed(s *metadata.State, leftover metadata.Leftover) bool {
	t, why := s.TopicNamed(leftover.Topic), Obstacle(leftover.Reason)
	return t == nil || why == DeletionQueued && t.Queued == nil || why == Reassigning && !t.Reassigning() ||
		why == TopicMoving && !s.Usage(t.ID).Closure.Moving()
}
