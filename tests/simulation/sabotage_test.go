package simulation

import (
	"errors"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/mover"
	"github.com/controllerd/controllerd/statemachine"
)

type plantedBug struct {
	breaks   Guarantee
	sabotage func() sabotage
	inactive string // the action on inactive topics that it needs, if any
	scripted bool   // too rare for a short run to meet, so a script plants it
}

func onStep(step func(*world)) func() sabotage {
	return func() sabotage { return sabotage{step: step} }
}

// onDraft tampers with drafts, once the cluster has started.
func onDraft(tamper func(*world, *metadata.Draft)) func() sabotage {
	return func() sabotage {
		return sabotage{draft: func(w *world, d *metadata.Draft) {
			if w.report.Steps > 0 || d.Counts.Topics > 0 {
				tamper(w, d)
			}
		}}
	}
}

// onPartition tampers with the first partition, if it has a leader and a follower.
func onPartition(tamper func(*world, *metadata.Draft, *metadata.ChangePartition)) func() sabotage {
	return onDraft(func(w *world, d *metadata.Draft) {
		if id, t := d.NextPartition(metadata.PartitionID{}); t != nil {
			if p := t.Partition(0); p.Leader != metadata.NoLeader && len(p.Replicas) > 1 {
				p.Replicas = slices.Clone(p.Replicas)
				tamper(w, d, &metadata.ChangePartition{ID: id, To: p})
			}
		}
	})
}

// onSwap tampers with the first partition of several replicas that a plan is moving.
func onSwap(tamper func(*statemachine.Machine, *metadata.Draft, *metadata.MarkMove)) func() sabotage {
	return onDraft(func(w *world, d *metadata.Draft) {
		for id, move := range d.StartedMoves() {
			if len(move.From) > 1 && d.Topic(id.Topic) != nil {
				tamper(w.quorum.leader.Machine, d, &metadata.MarkMove{ID: id, Move: move})
				return
			}
		}
	})
}

// promoteOutsider makes a replica that is out of sync the leader, and tells brokers of some fields.
func promoteOutsider(fields metadata.Field) func() sabotage {
	return onPartition(func(_ *world, d *metadata.Draft, c *metadata.ChangePartition) { promote(d, c.ID, 0, fields) })
}

// promote makes the first replica that has just these roles the leader, and reports whether there is one.
func promote(d *metadata.Draft, id metadata.PartitionID, roles metadata.Role, fields metadata.Field) bool {
	p := d.Topic(id.Topic).Partition(id.Index)
	i := slices.IndexFunc(p.Replicas, func(r metadata.Replica) bool { return r.Roles == roles && d.CanServe(r) })
	if i < 0 {
		return false
	}
	p.Replicas = slices.Clone(p.Replicas)
	p.Replicas[i].Roles, p.Leader = roles|metadata.InISR, p.Replicas[i].Broker
	d.Append(&metadata.ChangePartition{ID: id, To: p, Fields: fields})
	return true
}

func onSurvey(tamper func(*inactivity.Survey)) func() sabotage {
	return func() sabotage { return sabotage{survey: tamper} }
}

func hideGroups(v *inactivity.Survey) { clear(v.Subscriptions) }

// onLog tampers with every log of every survey.
func onLog(tamper func(*inactivity.Log)) func() sabotage {
	return onSurvey(func(v *inactivity.Survey) {
		for _, logs := range v.Logs {
			for i := range logs {
				tamper(&logs[i])
			}
		}
	})
}

// onSuspended tampers with a topic in its grace.
func onSuspended(tamper func(*world, *metadata.Draft, *metadata.Topic)) func() sabotage {
	return onDraft(func(w *world, d *metadata.Draft) {
		if t := pick(w.random, slices.Collect(w.state().Graces(metadata.GraceSuspended))); t != nil && d.Topic(t.ID) == t {
			tamper(w, d, t)
		}
	})
}

var bugs = map[string]plantedBug{
	"short-grace": {breaks: GraceHolds, sabotage: onSuspended(func(_ *world, d *metadata.Draft, _ *metadata.Topic) {
		d.Append(&metadata.TickGraces{Clock: d.GraceClock + 1000})
	})},
	"undelete-elects-outsider": {breaks: UndeleteKeeps, sabotage: onSuspended(func(w *world, d *metadata.Draft, t *metadata.Topic) {
		w.audit.graces.mayReturn[t.ID] = true
		w.quorum.leader.Deletions.Withdraw(d, t)
		promote(d, metadata.PartitionID{Topic: t.ID}, 0, metadata.FieldLeader|metadata.FieldISR)
	})},
	"remove-protected": {breaks: ProtectedStay, sabotage: onSuspended(func(w *world, d *metadata.Draft, t *metadata.Topic) {
		if rules := w.quorum.leader.Deletions; rules.Guards.Protection(&d.State, t) != "" {
			rules.Review(d, rules.Machine.Remove(d, t, *t.Queued))
		}
	})},
	"miscount":       {breaks: TrueGauges, sabotage: onDraft(func(_ *world, d *metadata.Draft) { d.Counts.BlockedTopics = 0 })},
	"unstated-isr":   {breaks: LeaderInISR, sabotage: promoteOutsider(metadata.FieldLeader)},
	"elect-outsider": {breaks: MessagesSurvive, sabotage: promoteOutsider(metadata.FieldLeader | metadata.FieldISR)},
	"unstated-leader": {breaks: EpochsAgree, sabotage: onPartition(func(_ *world, d *metadata.Draft, c *metadata.ChangePartition) {
		c.To.Leader = metadata.NoLeader
		d.Append(c)
	})},
	"dropped-election": {breaks: OneLeader, sabotage: func() sabotage {
		return sabotage{record: func(b *broker, r kraft.Record) kraft.Record {
			c, ok := r.(*kraft.PartitionChange)
			if ok && b.id == 1 && c.Leader > 1 && partitionIn(b.image, metadata.PartitionID{Topic: c.TopicID, Index: c.PartitionID}) != nil {
				c.Leader = kraft.NoLeaderChange
			}
			return r
		}}
	}},
	"unlogged-change": {breaks: NodesAgree, sabotage: onDraft(func(_ *world, d *metadata.Draft) { d.Counts.UncleanElections++ })},
	"rewritten-feed": {breaks: OneLog, sabotage: onStep(func(w *world) {
		if segments := w.quorum.leader.fsm.Image().Feed.Segments(); len(segments) > 0 {
			segments[len(segments)-1].Epoch = 0
		}
	})},
	"altered-snapshot": {breaks: Restores, sabotage: func() sabotage {
		return sabotage{snapshot: func(data []byte) []byte { data[1] ^= 1; return data }} // its position
	}},
	"early-producer-ids": {breaks: UniqueProducers, sabotage: onStep(func(w *world) {
		w.audit.checkProducerIDs(w.state().NextProducerID, 1000) // granted from the state, with no record
	})},
	"early-reply": {breaks: WritesSurvive, sabotage: onStep(func(w *world) {
		for _, r := range w.quorum.leader.jobs { // each is answered as if its entry had committed
			if j, ok := r.(*job); ok {
				reply := j.reply
				j.reply = func(bool) { reply(true) }
			}
		}
	})},
	"unread-heartbeats": {breaks: LiveNotFenced, sabotage: onDraft(func(w *world, d *metadata.Draft) {
		// Its clock runs on while heartbeats go unread.
		for ahead := time.Duration(0); ahead <= sessionTimeout; ahead += tickLength {
			w.quorum.leader.Brokers.FenceExpired(d, w.now.Add(ahead))
		}
	})},
	"endless-session": {breaks: DeadFenced, sabotage: onStep(func(w *world) {
		for _, b := range w.state().Brokers() {
			req := &kmsg.BrokerHeartbeatRequest{BrokerID: int32(b.ID), BrokerEpoch: b.Epoch, CurrentMetadataOffset: -1}
			if b.Live() {
				w.quorum.leader.Brokers.Hear(w.state(), req, new(kmsg.BrokerHeartbeatResponse), w.now)
			}
		}
	})},
	"hasty-deletion": {breaks: DeletionsEnd, sabotage: onDraft(func(w *world, d *metadata.Draft) {
		if del := d.NextDeletion(0); del != nil && d.Broker(del.Remaining[0].Broker) != nil {
			w.quorum.leader.Deletions.Acknowledge(d, del, d.Broker(del.Remaining[0].Broker))
		}
	})},
	"skipped-state": {breaks: ValidTransitions, sabotage: onPartition(func(w *world, d *metadata.Draft, c *metadata.ChangePartition) {
		w.quorum.leader.Machine.Change(d, []statemachine.ReplicaID{{PartitionID: c.ID, Broker: c.To.Leader}}, metadata.ReplicaDeletionStarted)
	})},
	"endless-wait": {breaks: Heals, sabotage: onDraft(func(_ *world, d *metadata.Draft) {
		if b := d.Broker(1); b != nil && b.Fenced && b.ReconciledAt != math.MaxInt64 {
			status := b.BrokerStatus
			status.ReconciledAt = math.MaxInt64
			d.Append(&metadata.MarkBroker{Broker: 1, BrokerStatus: status})
		}
	})},
	"second-creation": {breaks: NoFault, sabotage: onPartition(func(_ *world, d *metadata.Draft, c *metadata.ChangePartition) {
		d.Publish(&kraft.Topic{Name: "again", TopicID: c.ID.Topic})
	})},
	"unseen-groups":   {breaks: UsedTopicsStay, inactive: "delete", sabotage: onSurvey(hideGroups)},
	"unseen-messages": {breaks: UsedTopicsStay, inactive: "delete", sabotage: onLog(func(log *inactivity.Log) { log.Start = log.End })},
	"unseen-writes":   {breaks: UsedTopicsReopen, inactive: "close", sabotage: onLog(func(log *inactivity.Log) { log.Start, log.End = 0, 0 })},
	"unseen-readers":  {breaks: UsedTopicsReopen, inactive: "close", sabotage: onSurvey(hideGroups)},
	"close-without-copying": {breaks: ClosingKeeps, inactive: "close", sabotage: onDraft(func(_ *world, d *metadata.Draft) {
		for id := range d.MovingTopics() {
			if promote(d, metadata.PartitionID{Topic: id}, metadata.Adding, metadata.FieldLeader|metadata.FieldISR) {
				return
			}
		}
	})},
	"drop-before-copying": {breaks: RedundancyKept, sabotage: onSwap(func(m *statemachine.Machine, d *metadata.Draft, s *metadata.MarkMove) {
		edit := m.Edit(d, s.ID)
		edit.Reassign(slices.DeleteFunc(slices.Clone(s.From), func(id metadata.BrokerID) bool { return id == s.Swaps[0].Out }))
		edit.Commit()
	})},
	"unthrottled": {breaks: PlansPaced, sabotage: onSwap(func(m *statemachine.Machine, d *metadata.Draft, _ *metadata.MarkMove) {
		mover.New(d, m, 0).Throttle(0)
	})},
	"abandoned-plan": {breaks: PlansEnd, sabotage: onSwap(func(_ *statemachine.Machine, d *metadata.Draft, _ *metadata.MarkMove) {
		plan := d.Plan()
		plan.Ended = true
		d.Append(&metadata.MarkPlan{Plan: plan})
	})},
	"unheeded-drain": {breaks: DrainedSpared, sabotage: onPartition(func(w *world, d *metadata.Draft, c *metadata.ChangePartition) {
		for _, b := range d.Brokers() {
			if b.Drained && c.To.Replica(b.ID) == nil {
				edit := w.quorum.leader.Machine.Edit(d, c.ID)
				edit.Reassign(append(mover.Destination(c.To), b.ID))
				edit.Commit()
			}
		}
	})},
	"unconfined-fault": {breaks: FaultsConfined, sabotage: onStep(func(w *world) {
		l := w.quorum.leader
		for i, r := range l.jobs {
			if f, ok := r.(fault); ok && f.panics {
				l.jobs[i] = l.newJob(func(c *core.Core, d *metadata.Draft) bool {
					defer func() { _, l.faults = recover(), l.faults-1 }() // and nothing is taken back
					return f.Decide(c, d)
				}, func(bool) {})
			}
		}
	})},

	"hold-expansions": {breaks: MessagesSurvive, scripted: true, sabotage: func() sabotage {
		var before metadata.Offset
		return sabotage{released: func(w *world, released metadata.Offset) metadata.Offset {
			if w.quorum.leader.ISRStats.Read().EarlyReleases["expansion"] == 0 || before < released-1 {
				before = released
			}
			return before
		}}
	}},
	"hold-any-removal": {breaks: MessagesSurvive, scripted: true, sabotage: func() sabotage {
		return sabotage{highWatermark: func(b *broker, highWatermark metadata.Offset) metadata.Offset {
			del := b.w.state().NextDeletion(0)
			if b.opened || del == nil {
				return highWatermark
			}
			if b.end == del.Offset {
				b.open()
			}
			return del.Offset
		}}
	}},
}

func TestEachCheckerFindsItsBug(t *testing.T) {
	t.Parallel()
	unproven := Guarantees()
	for name, bug := range bugs {
		if !bug.scripted {
			unproven = slices.DeleteFunc(unproven, func(g Guarantee) bool { return g == bug.breaks })
			t.Run(name, bug.mustBeFound)
		}
	}
	if len(unproven) > 0 {
		t.Errorf("no planted bug breaks %q", unproven)
	}
}

func (bug plantedBug) mustBeFound(t *testing.T) {
	t.Parallel()
	var others []string
	for seed := uint64(1); seed <= 300; seed++ {
		if bug.inactive != "" && bug.inactive != randomShape(seed).inactive {
			continue
		}
		_, err := run(Options{Seed: seed, Steps: 3000}, bug.sabotage())
		if v, ok := errors.AsType[*Violation](err); ok && v.Guarantee == bug.breaks {
			t.Logf("%.200s", v)
			return
		} else if ok {
			others = append(others, v.Detail)
		}
	}
	t.Errorf("it did not break %q, but gave %.150q", bug.breaks, others)
}
