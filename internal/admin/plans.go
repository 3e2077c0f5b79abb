package admin

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/admin/views"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/plans"
)

// planner serves drains and rebalances. What begins is the very proposal that the operator saw.
type planner struct {
	Config
	proposing sync.Mutex // one at a time, as each takes memory for every partition
	latest    atomic.Pointer[plans.Proposal]
}

func (p *planner) commands() []adminapi.Handler {
	return []adminapi.Handler{
		adminapi.ProposePlan.Handle(p.propose), adminapi.BeginPlan.Handle(p.begin), adminapi.PacePlan.Handle(p.pace),
		adminapi.CancelPlan.Handle(p.cancel), adminapi.Undrain.Handle(p.undrain),
	}
}

func (p *planner) propose(ctx context.Context, _ request.Caller, req adminapi.PlanRequest) (adminapi.Proposal, error) {
	p.proposing.Lock()
	defer p.proposing.Unlock()
	s, rules, err := p.latestState(ctx)
	if err != nil {
		return adminapi.Proposal{}, err
	}
	plan := metadata.Plan{ID: uuid.New(), Drains: brokerIDs(req.Drain), Pace: metadata.Pace(req.Pace), FewerRacks: req.AllowFewerRacks}
	proposal, err := plans.Propose(s, plan, rules.InactivityConfig.CloseBrokers(s))
	if err != nil {
		return adminapi.Proposal{}, err
	}
	if !req.DryRun {
		p.latest.Store(proposal)
	}
	return views.DescribeProposal(s, rules.Machine.DefaultMinISR(s), proposal), nil
}

func (p *planner) begin(ctx context.Context, caller request.Caller, id uuid.UUID) (adminapi.Plan, error) {
	proposal := p.latest.Load()
	plan, err := p.change(ctx, func(rules *plans.Rules, d *metadata.Draft) error {
		switch {
		case !id.IsZero() && d.Plan().ID == id: // the answer was lost
			return nil
		case proposal == nil || proposal.ID != id:
			return request.Refuse(kerr.InvalidRequest,
				"The leader has changed since this plan was shown, or has proposed another. Nothing was done: try again.")
		}
		return rules.Begin(d, proposal, caller.Name())
	})
	if err == nil {
		p.latest.CompareAndSwap(proposal, nil)
	}
	return plan, err
}

func (p *planner) pace(ctx context.Context, _ request.Caller, change adminapi.PaceChange) (adminapi.Plan, error) {
	return p.change(ctx, func(rules *plans.Rules, d *metadata.Draft) error {
		old := d.Plan().Pace
		pace := metadata.Pace{MaxMoves: *cmp.Or(change.MaxMoves, &old.MaxMoves), Throttle: *cmp.Or(change.Throttle, &old.Throttle)}
		return rules.SetPace(d, pace)
	})
}

func (p *planner) cancel(ctx context.Context, _ request.Caller, id uuid.UUID) (adminapi.Plan, error) {
	return p.change(ctx, func(rules *plans.Rules, d *metadata.Draft) error {
		switch plan := d.Plan(); {
		case plan.ID != id:
			return request.Refuse(kerr.InvalidRequest, "Plan %s is not the latest. Nothing was done.", id)
		case plan.Cancelled: // the answer was lost
			return nil
		}
		return rules.Cancel(d)
	})
}

func (p *planner) undrain(ctx context.Context, _ request.Caller, ids []int32) (adminapi.None, error) {
	_, err := p.change(ctx, func(rules *plans.Rules, d *metadata.Draft) error { return rules.Undrain(d, brokerIDs(ids)) })
	return adminapi.None{}, err
}

// change commits a decision, and describes the plan as that left it.
func (p *planner) change(ctx context.Context, decide func(*plans.Rules, *metadata.Draft) error) (adminapi.Plan, error) {
	var refusal error
	var plan *adminapi.Plan
	err := p.do(ctx, core.Once(func(c *core.Core, d *metadata.Draft) {
		refusal = decide(c.Plans, d)
		plan = views.DescribePlan(&d.State)
	}))
	if err != nil {
		return adminapi.Plan{}, err
	}
	return *cmp.Or(plan, new(adminapi.Plan)), refusal
}

// brokerIDs returns each id once, in order.
func brokerIDs(ids []int32) (brokers []metadata.BrokerID) {
	for _, id := range ids {
		brokers = append(brokers, metadata.BrokerID(id))
	}
	slices.Sort(brokers)
	return slices.Compact(brokers)
}
