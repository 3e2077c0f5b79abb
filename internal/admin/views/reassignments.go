package views

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// Reassignments lists the moves under way.
func (r *Reader) Reassignments(_ context.Context, q adminapi.Query) (adminapi.Reassignments, error) {
	s, err := r.state()
	if err != nil {
		return adminapi.Reassignments{}, err
	}
	return listReassignments(s, q, time.Now())
}

func listReassignments(s *metadata.State, q adminapi.Query, now time.Time) (adminapi.Reassignments, error) {
	p, err := newPager[metadata.PartitionID, adminapi.Reassignment]("reassignments", q)
	if err != nil {
		return adminapi.Reassignments{}, err
	}
	for from := range p.passes(true, true) {
		for id, since := range s.Reassignments(from) {
			if p.endsAt(id) {
				break
			}
			if t := s.Topic(id.Topic); p.finds(t.Name) && p.takes(rankOfMove(s, t.Partition(id.Index))) {
				p.add(describeMove(s, id, since, now), 0)
			}
		}
	}
	return adminapi.Reassignments{Total: s.Counts.Reassignments, Page: p.Page, Plan: DescribePlan(s)}, nil
}

// rankOfMove puts first the moves that will not end by themselves.
func rankOfMove(s *metadata.State, p metadata.Partition) int {
	for _, broker := range statemachine.Lagging(p) {
		if whyLagging(s, p, *p.Replica(broker)) != adminapi.MoveCatchingUp {
			return 0
		}
	}
	return 1
}

func describeMove(s *metadata.State, id metadata.PartitionID, since, now time.Time) adminapi.Reassignment {
	t := s.Topic(id.Topic)
	p := t.Partition(id.Index)
	move := adminapi.Reassignment{
		Topic: t.Name, TopicID: t.ID, Partition: id.Index, Replicas: p.AppendBrokers(nil),
		Adding: p.AppendMembers([]int32{}, metadata.Adding), Removing: p.AppendMembers([]int32{}, metadata.Removing),
		StartedAt: since.UTC(), AgeMs: max(0, now.Sub(since).Milliseconds()), Waits: []adminapi.MoveWait{}, HoldsDeletion: t.Queued != nil,
	}
	for _, broker := range statemachine.Lagging(p) {
		move.Waits = append(move.Waits, adminapi.MoveWait{Broker: int32(broker), Reason: whyLagging(s, p, *p.Replica(broker))})
	}
	return move
}

func whyLagging(s *metadata.State, p metadata.Partition, r metadata.Replica) adminapi.MoveReason {
	switch b := s.Broker(r.Broker); {
	case b == nil:
		return adminapi.MoveUnregistered
	case !b.Live():
		return adminapi.MoveFenced
	case b.ShuttingDown:
		return adminapi.MoveShuttingDown
	case !s.DirOnline(b, r.Dir):
		return adminapi.MoveDirectoryFailed
	case p.Leader == metadata.NoLeader:
		return adminapi.MoveNoLeader
	}
	return adminapi.MoveCatchingUp
}
