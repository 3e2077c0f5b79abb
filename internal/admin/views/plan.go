package views

import (
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/plans"
	"github.com/controllerd/controllerd/statemachine"
)

// How many of a plan's waiting moves are looked at, and how many waits are shown.
const (
	maxMovesSeen = 10_000
	maxWaits     = 20
)

// DescribePlan returns the latest plan, or nil if there never was one.
func DescribePlan(s *metadata.State) *adminapi.Plan {
	p := s.Plan()
	if p.ID.IsZero() {
		return nil
	}
	plan := &adminapi.Plan{
		ID: p.ID, Name: plans.Name(p), Drains: numbers(p.Drains), State: adminapi.PlanRunning, By: p.By, Pace: adminapi.Pace(p.Pace),
		StartedAt: time.UnixMilli(p.StartedAt).UTC(), Done: p.Done, Skipped: p.Skipped, Waits: planWaits(s),
	}
	plan.Waiting, plan.Moving = s.MoveCounts()
	for _, id := range p.Drains {
		plan.ReplicasLeft += s.Load(id).Replicas
	}
	if p.Ended {
		plan.State, plan.EndedAt = adminapi.PlanFinished, new(time.UnixMilli(p.EndedAt).UTC())
	}
	if p.Cancelled {
		plan.State = adminapi.PlanCancelled
	}
	return plan
}

func planWaits(s *metadata.State) []adminapi.PlanWait {
	type wait struct {
		topic, reason string
		broker        metadata.BrokerID
	}
	var seen []wait
	waits := []adminapi.PlanWait{}
	note := func(w wait) {
		if len(seen) == maxWaits || slices.Contains(seen, w) {
			return
		}
		seen, waits = append(seen, w), append(waits, adminapi.PlanWait{Topic: w.topic, Reason: w.reason})
		if w.broker >= 0 {
			waits[len(waits)-1].Broker = new(int32(w.broker))
		}
	}
	for id := range s.StartedMoves() {
		t := s.Topic(id.Topic)
		if t == nil || !t.Partition(id.Index).Reassigning() {
			continue
		}
		p := t.Partition(id.Index)
		for _, broker := range statemachine.Lagging(p) {
			if reason := whyLagging(s, p, *p.Replica(broker)); reason != adminapi.MoveCatchingUp {
				note(wait{t.Name, string(reason), broker})
			}
		}
	}
	left := maxMovesSeen
	for id, move := range s.WaitingMoves() {
		switch obstacle := plans.Blocked(s, id, move); obstacle {
		case "":
		case plans.TargetDown:
			note(wait{s.Topic(id.Topic).Name, string(obstacle), move.Swaps[0].In})
		default:
			note(wait{s.Topic(id.Topic).Name, string(obstacle), -1})
		}
		left--
		if left == 0 {
			break
		}
	}
	for _, leftover := range s.Plan().Leftovers {
		if !plans.Lapsed(s, leftover) {
			note(wait{leftover.Topic, leftover.Reason, -1})
		}
	}
	return waits
}

// DescribeProposal shows a proposal beside the state that it was made for.
func DescribeProposal(s *metadata.State, defaultMinISR int, p *plans.Proposal) adminapi.Proposal {
	proposal := adminapi.Proposal{
		ID: p.ID, Name: plans.Name(p.Plan), Pace: adminapi.Pace(p.Pace), Partitions: len(p.Moves), FewerRacks: p.Narrowed,
		Brokers: []adminapi.BrokerOutlook{}, Moves: []adminapi.PlannedMove{}, Waits: []adminapi.PlanWait{},
	}
	for _, after := range p.Loads {
		now := s.Load(after.Broker)
		outlook := adminapi.BrokerOutlook{
			ID: int32(now.Broker), Replicas: now.Replicas, ReplicasAfter: after.Replicas, Leaders: now.Leaders, LeadersAfter: after.Leaders,
		}
		if b := s.Broker(now.Broker); b != nil {
			outlook.Rack = b.Rack
		}
		proposal.Brokers = append(proposal.Brokers, outlook)
	}
	for _, move := range p.Moves {
		t := s.Topic(move.ID.Topic)
		proposal.Copies += len(move.Swaps)
		if len(move.Swaps) > 0 && t.Config.MinISR(defaultMinISR) > len(move.From) {
			proposal.PausedWrites++
		}
		if len(proposal.Moves) < adminapi.MaxLimit {
			proposal.Moves = append(proposal.Moves, adminapi.PlannedMove{
				Topic: t.Name, Partition: move.ID.Index, From: numbers(move.From), To: numbers(plans.Target(move.Move)),
			})
		}
	}
	for _, leftover := range p.Leftovers {
		proposal.Waits = append(proposal.Waits, adminapi.PlanWait{Topic: leftover.Topic, Reason: leftover.Reason})
	}
	return proposal
}

func numbers(brokers []metadata.BrokerID) []int32 {
	ids := make([]int32, len(brokers))
	for i, id := range brokers {
		ids[i] = int32(id)
	}
	return ids
}
