package simulation

import (
	"fmt"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/plans"
)

// changePlan drains or rebalances, or takes that back.
func (w *world) changePlan(b *broker) {
	plan := metadata.Plan{ID: uuid.From(w.source), Pace: metadata.Pace{MaxMoves: 1 + w.random.IntN(3), Throttle: 1 << 20}}
	switch w.random.IntN(8) {
	case 0:
		w.askPlans("cancel", (*plans.Rules).Cancel)
	case 1, 2, 3:
		w.undrain()
	case 4, 5:
		w.beginPlan(plan)
	default:
		plan.Drains = []metadata.BrokerID{metadata.BrokerID(b.id)}
		w.beginPlan(plan)
	}
}

// beginPlan proposes at once, so the cluster may change before the plan begins.
func (w *world) beginPlan(plan metadata.Plan) {
	s := w.state()
	if proposal, err := plans.Propose(s, plan, w.quorum.leader.Plans.Aside(s)); err == nil {
		w.askPlans(plans.Name(plan), func(r *plans.Rules, d *metadata.Draft) error { return r.Begin(d, proposal, operator.Name()) })
	}
}

func (w *world) undrain() {
	for _, b := range w.state().Brokers() {
		if b.Drained {
			w.askPlans("undrain", func(r *plans.Rules, d *metadata.Draft) error { return r.Undrain(d, []metadata.BrokerID{b.ID}) })
		}
	}
}

func (w *world) askPlans(what string, decide func(*plans.Rules, *metadata.Draft) error) {
	var err error
	rules := w.quorum.leader.Plans
	w.request(once(func(d *metadata.Draft) { err = decide(rules, d) }), func() { w.logf("%s: %s", what, codeName(request.Code(err))) })
}

// healPlans does what only an operator can: it gives up a drain that too few brokers are left for.
func (w *world) healPlans() {
	switch plan := w.state().Plan(); {
	case !plan.Running():
		w.undrain()
	case slices.ContainsFunc(plan.Leftovers, func(l metadata.Leftover) bool { return l.Reason == string(plans.NoBroker) }):
		w.askPlans("cancel", (*plans.Rules).Cancel)
	}
}

// planAudit holds drains and rebalances against Kafka's records.
type planAudit struct {
	w      *world
	before *metadata.State // ahead of the commit that is being read
	// unplanned are the partitions that an operator or a closure reassigns, which may well make them narrower.
	unplanned map[metadata.PartitionID]bool
}

// checkChange is for a record that the audit has yet to apply.
func (a *planAudit) checkChange(c *kraft.PartitionChange) {
	w, id := a.w, metadata.PartitionID{Topic: c.TopicID, Index: c.PartitionID}
	old := partitionIn(w.audit.truth, id)
	if c.Replicas == nil || old == nil {
		return
	}
	a.checkSpared(id, c.Replicas, old.Replicas)
	if a.unplanned[id] || a.before.Usage(id.Topic).Closure.Moving() || w.state().Usage(id.Topic).Closure.Moving() {
		return
	}
	isr := c.ISR
	if isr == nil {
		isr = old.ISR
	}
	if len(isr) < len(old.ISR) || len(c.Replicas) < len(old.Replicas)-len(old.AddingReplicas) {
		w.violate(RedundancyKept, "%s goes from %s to the replicas %v and the ISR %v", w.audit.name(id), describePartition(old), c.Replicas, isr)
	}
}

func (a *planAudit) checkSpared(id metadata.PartitionID, replicas, old []int32) {
	if a.before.Plan().ID != a.w.state().Plan().ID {
		return // a broker may have been undrained and drained again
	}
	for _, replica := range replicas {
		was, is := a.before.Broker(metadata.BrokerID(replica)), a.w.state().Broker(metadata.BrokerID(replica))
		if was != nil && was.Drained && is != nil && is.Drained && !slices.Contains(old, replica) {
			a.w.violate(DrainedSpared, "broker %d is drained, and gets a replica of %s", replica, a.w.audit.name(id))
		}
	}
}

// check runs after every commit.
func (a *planAudit) check(s *metadata.State) {
	w, plan := a.w, s.Plan()
	for id := range a.unplanned {
		if t := s.Topic(id.Topic); !t.Has(id.Index) || !t.Partition(id.Index).Reassigning() {
			delete(a.unplanned, id)
		}
	}
	for id := range s.Reassignments(metadata.PartitionID{}) {
		if s.Usage(id.Topic).Closure.Moving() {
			a.unplanned[id] = true // it may outlast the closure
		}
	}
	if _, started := s.MoveCounts(); started > plan.MaxMoves {
		w.violate(PlansPaced, "%d partitions move, and the limit is %d", started, plan.MaxMoves)
	}
	for id, move := range s.StartedMoves() {
		replica := fmt.Sprint(id.Index, ":", move.Swaps[0].In)
		if t := s.Topic(id.Topic); t != nil && !a.unplanned[id] && isAdding(t.Partition(id.Index), move.Swaps[0].In) &&
			!strings.Contains(t.Config.Map()["follower.replication.throttled.replicas"], replica) {
			w.violate(PlansPaced, "%s is copied with no throttle", w.audit.name(id))
		}
	}
	if plan.Ended && (a.before.Plan().Running() || a.before.Plan().ID != plan.ID) {
		a.checkEnd(s, plan)
	}
	a.before = s
}

func isAdding(p metadata.Partition, broker metadata.BrokerID) bool {
	r := p.Replica(broker)
	return r != nil && r.Is(metadata.Adding)
}

func (a *planAudit) checkEnd(s *metadata.State, plan metadata.Plan) {
	if plan.Done > 0 && !plan.Cancelled {
		a.w.report.Drains += count(len(plan.Drains) > 0)
		a.w.report.Rebalances += count(len(plan.Drains) == 0)
	}
	var settings metadata.Config
	for _, resource := range s.Configured() {
		settings = append(settings, s.Config(resource)...)
	}
	for _, t := range s.Topics() {
		settings = append(settings, t.Config...)
	}
	if slices.ContainsFunc(settings, func(e metadata.ConfigEntry) bool { return strings.Contains(e.Key, "throttled") }) {
		a.w.violate(PlansEnd, "the %s has ended, and leaves a throttle among %v", plans.Name(plan), settings)
	}
	for _, id := range plan.Drains {
		if !plan.Cancelled && s.Load(id).Replicas > 0 {
			a.w.violate(PlansEnd, "the %s has finished, and leaves %d replicas", plans.Name(plan), s.Load(id).Replicas)
		}
	}
}
