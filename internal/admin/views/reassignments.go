package views

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// Reassignments is a page of the partitions that are moving, by topic id.
type Reassignments struct {
	Total int `json:"total"`
	Page[Reassignment]
}

// Reassignment is one partition's move.
type Reassignment struct {
	Topic     string    `json:"topic"`
	TopicID   uuid.UUID `json:"topic_id"`
	Partition int32     `json:"partition"`
	Replicas  []int32   `json:"replicas"`
	Adding    []int32   `json:"adding"`
	Removing  []int32   `json:"removing"`
	StartedAt time.Time `json:"started_at"`
	AgeMs     int64     `json:"age_ms"`
	// Waits are the replicas that must join the ISR before it can end.
	Waits []MoveWait `json:"waits"`
	// HoldsDeletion means that the topic goes once its moves have ended.
	HoldsDeletion bool `json:"holds_deletion"`
}

// MoveWait is a replica that a reassignment waits for.
type MoveWait struct {
	Broker int32      `json:"broker"`
	Reason MoveReason `json:"reason"`
}

// MoveReason says why a replica is not in the ISR.
type MoveReason string

// The reasons. Only MoveCatchingUp passes by itself.
const (
	MoveCatchingUp      MoveReason = "catching_up"
	MoveNoLeader        MoveReason = "no_leader"
	MoveUnregistered    MoveReason = "broker_unregistered"
	MoveFenced          MoveReason = "broker_fenced"
	MoveShuttingDown    MoveReason = "broker_shutting_down"
	MoveDirectoryFailed MoveReason = "directory_failed"
)

// Reassignments lists the moves under way.
func (r *Reader) Reassignments(_ context.Context, q Query) (Reassignments, error) {
	s, err := r.state()
	if err != nil {
		return Reassignments{}, err
	}
	return listReassignments(s, q, time.Now())
}

func listReassignments(s *metadata.State, q Query, now time.Time) (Reassignments, error) {
	p, err := newPager[metadata.PartitionID, Reassignment]("reassignments", q)
	if err != nil {
		return Reassignments{}, err
	}
	for id, since := range s.Reassignments(p.start.Key) {
		if p.endsAt(id) {
			break
		}
		p.add(describeMove(s, id, since, now), 0)
	}
	return Reassignments{Total: s.Counts.Reassignments, Page: p.Page}, nil
}

func describeMove(s *metadata.State, id metadata.PartitionID, since, now time.Time) Reassignment {
	t := s.Topic(id.Topic)
	p := t.Partition(id.Index)
	move := Reassignment{
		Topic: t.Name, TopicID: t.ID, Partition: id.Index, Replicas: p.AppendBrokers(nil),
		Adding: p.AppendMembers([]int32{}, metadata.Adding), Removing: p.AppendMembers([]int32{}, metadata.Removing),
		StartedAt: since.UTC(), AgeMs: max(0, now.Sub(since).Milliseconds()), Waits: []MoveWait{}, HoldsDeletion: t.Queued != nil,
	}
	for _, broker := range statemachine.Lagging(p) {
		move.Waits = append(move.Waits, MoveWait{Broker: int32(broker), Reason: whyLagging(s, p, *p.Replica(broker))})
	}
	return move
}

func whyLagging(s *metadata.State, p metadata.Partition, r metadata.Replica) MoveReason {
	switch b := s.Broker(r.Broker); {
	case b == nil:
		return MoveUnregistered
	case !b.Live():
		return MoveFenced
	case b.ShuttingDown:
		return MoveShuttingDown
	case !s.DirOnline(b, r.Dir):
		return MoveDirectoryFailed
	case p.Leader == metadata.NoLeader:
		return MoveNoLeader
	}
	return MoveCatchingUp
}
