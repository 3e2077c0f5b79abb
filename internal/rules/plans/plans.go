// Package plans drains brokers and rebalances them. It proposes moves, and carries
// them out with the mover once an operator has agreed.
//
// A partition swaps one replica at a time, and lets the old one go only when the
// new one is in the ISR. So neither finishing nor cancelling a move makes an ISR smaller.
//
// It writes records to a draft and knows nothing of Raft, sockets or the clock.
package plans

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// MaxMoves is the most partitions that a plan may copy at a time.
const MaxMoves = 1000

// minThrottle is in bytes a second. A rate below it is more likely to lack its unit than to be meant.
const minThrottle = 1024

// Rules last as long as one leadership, and belong to the writer's goroutine.
type Rules struct {
	Machine *statemachine.Machine
	Log     hclog.Logger
	// Aside names the brokers that are set aside for closed topics.
	Aside func(*metadata.State) []metadata.BrokerID

	// What dies with the leader.
	due           time.Time
	reassignments int                  // in the cluster, after the latest round
	next          metadata.PartitionID // the waiting move to look at first
	search        search
}

// Name returns what a plan is, such as "drain of broker 3".
func Name(plan metadata.Plan) string {
	switch len(plan.Drains) {
	case 0:
		return "rebalance"
	case 1:
		return fmt.Sprint("drain of broker ", plan.Drains[0])
	}
	return "drain of brokers " + strings.ReplaceAll(strings.Trim(fmt.Sprint(plan.Drains), "[]"), " ", ", ")
}

// check refuses a plan that cannot begin.
func check(s *metadata.State, plan metadata.Plan) error {
	if err := s.Format.Allows("Draining or rebalancing", metadata.Format2); err != nil {
		return err
	}
	if running := s.Plan(); running.Running() {
		return request.Refuse(kerr.ReassignmentInProgress,
			"The %s is still running. `controllerd reassignments` shows it, waits for it and cancels it.", Name(running))
	}
	for _, id := range plan.Drains {
		if s.Broker(id) == nil && s.Load(id).Replicas == 0 {
			return request.Refuse(kerr.BrokerIDNotRegistered, "Broker %d is not registered, and has no replica.", id)
		}
	}
	return checkPace(plan.Pace)
}

func checkPace(pace metadata.Pace) error {
	if pace.MaxMoves < 1 || pace.MaxMoves > MaxMoves {
		return request.Refuse(kerr.InvalidRequest, "A plan moves 1 to %d partitions at a time, not %d.", MaxMoves, pace.MaxMoves)
	}
	if pace.Throttle != 0 && pace.Throttle < minThrottle {
		return request.Refuse(kerr.InvalidRequest, "A throttle is at least %d bytes a second, or 0 for none, not %d.", minThrottle, pace.Throttle)
	}
	return nil
}

// Begin commits a proposal. The cluster may have changed since: each move is checked when its turn comes.
func (r *Rules) Begin(d *metadata.Draft, proposal *Proposal, by string) error {
	plan := proposal.Plan
	if err := check(&d.State, plan); err != nil {
		return err
	}
	plan.By, plan.StartedAt = by, d.Time
	d.Append(&metadata.MarkPlan{Plan: plan})
	for _, id := range plan.Drains {
		if d.Broker(id) != nil {
			d.Append(&metadata.MarkDrained{Broker: id, Drained: true})
		}
	}
	for _, move := range proposal.Moves {
		d.Append(&metadata.MarkMove{ID: move.ID, Move: move.Move})
	}
	r.due, r.next, r.search = time.Time{}, metadata.PartitionID{}, search{}
	remark(d, plan, "begins: %d partitions to change", len(proposal.Moves))
	r.Log.Info("a plan begins", "plan", Name(plan), "moves", len(proposal.Moves), "by", plan.By)
	return nil
}

var errNoPlan = request.Refuse(kerr.NoReassignmentInProgress, "No drain or rebalance is running.")

// SetPace changes the pace of the running plan.
func (r *Rules) SetPace(d *metadata.Draft, pace metadata.Pace) error {
	plan := d.Plan()
	if !plan.Running() {
		return errNoPlan
	}
	if err := checkPace(pace); err != nil {
		return err
	}
	plan.Pace, r.due = pace, time.Time{}
	remark(d, plan, "has a new pace: max moves %d, throttle %d bytes/s", pace.MaxMoves, pace.Throttle)
	d.Append(&metadata.MarkPlan{Plan: plan})
	return nil
}

// Cancel ends the running plan, takes back its reassignments and removes its throttle.
// A reassignment that cannot be taken back without risking messages is left to finish.
func (r *Rules) Cancel(d *metadata.Draft) error {
	if !d.Plan().Running() {
		return errNoPlan
	}
	round := r.newRound(d)
	round.recall()
	round.end(true)
	return nil
}

// Undrain opens brokers to new replicas again. It moves none back.
func (r *Rules) Undrain(d *metadata.Draft, ids []metadata.BrokerID) error {
	for _, id := range ids {
		if d.Broker(id) == nil {
			return request.Refuse(kerr.BrokerIDNotRegistered, "Broker %d is not registered.", id)
		}
		if plan := d.Plan(); plan.Running() && slices.Contains(plan.Drains, id) {
			return request.Refuse(kerr.ReassignmentInProgress, "The %s is still running. Run `controllerd reassignments cancel` first.", Name(plan))
		}
	}
	for _, id := range ids {
		if d.Broker(id).Drained {
			d.Append(&metadata.MarkDrained{Broker: id})
			d.Remark(id, "takes new replicas again")
		}
	}
	return nil
}
