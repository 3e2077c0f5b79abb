package simulation

import (
	"errors"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

type plantedBug struct {
	breaks   Guarantee
	sabotage func() sabotage
	scripted bool // too rare for a short run to meet, so a script plants it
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

// promoteOutsider makes a replica that is out of sync the leader, and tells brokers of some fields.
func promoteOutsider(fields metadata.Field) func() sabotage {
	return onPartition(func(_ *world, d *metadata.Draft, c *metadata.ChangePartition) {
		for i, r := range c.To.Replicas {
			if r.Roles == 0 && d.CanServe(r) {
				c.To.Replicas[i].Roles, c.To.Leader, c.Fields = metadata.InISR, r.Broker, fields
				d.Append(c)
				return
			}
		}
	})
}

var bugs = map[string]plantedBug{
	"miscount":       {breaks: TrueGauges, sabotage: onDraft(func(_ *world, d *metadata.Draft) { d.Counts.BlockedTopics = 0 })},
	"unstated-isr":   {breaks: LeaderInISR, sabotage: promoteOutsider(metadata.FieldLeader)},
	"elect-outsider": {breaks: MessagesSurvive, sabotage: promoteOutsider(metadata.FieldLeader | metadata.FieldISR)},
	"unstated-leader": {breaks: EpochsAgree, sabotage: onPartition(func(_ *world, d *metadata.Draft, c *metadata.ChangePartition) {
		c.To.Leader = metadata.NoLeader
		d.Append(c)
	})},
	"dropped-election": {breaks: OneLeader, sabotage: func() sabotage {
		return sabotage{record: func(b *broker, r kraft.Record) kraft.Record {
			if c, ok := r.(*kraft.PartitionChange); ok && b.id == 1 && c.Leader > 1 && partitionIn(b.image, metadata.PartitionID{Topic: c.TopicID, Index: c.PartitionID}) != nil {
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
			j := r.(*job)
			reply := j.reply
			j.reply = func(bool) { reply(true) }
		}
	})},
	"deaf-leader": {breaks: LiveNotFenced, sabotage: onDraft(func(w *world, d *metadata.Draft) {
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
	"endless-wait": {breaks: Settles, sabotage: onDraft(func(_ *world, d *metadata.Draft) {
		if b := d.Broker(1); b != nil && b.Fenced && b.ReconciledAt != math.MaxInt64 {
			status := b.BrokerStatus
			status.ReconciledAt = math.MaxInt64
			d.Append(&metadata.MarkBroker{Broker: 1, BrokerStatus: status})
		}
	})},
	"second-creation": {breaks: NoFault, sabotage: onPartition(func(_ *world, d *metadata.Draft, c *metadata.ChangePartition) {
		d.Publish(&kraft.Topic{Name: "again", TopicID: c.ID.Topic})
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
	unproven := Guarantees()
	for _, name := range slices.Sorted(maps.Keys(bugs)) {
		if bugs[name].scripted {
			continue
		}
		var others []string
		for seed := uint64(1); ; seed++ {
			_, err := run(Options{Seed: seed, Steps: 3000}, bugs[name].sabotage())
			if v, ok := errors.AsType[*Violation](err); ok && v.Guarantee == bugs[name].breaks {
				t.Logf("%s: %.200s", name, v)
				unproven = slices.DeleteFunc(unproven, func(g Guarantee) bool { return g == v.Guarantee })
				break
			} else if ok {
				others = append(others, v.Detail)
			}
			if seed == 100 {
				t.Errorf("%s did not break %q, but gave %.150q", name, bugs[name].breaks, others)
				break
			}
		}
	}
	if len(unproven) > 0 {
		t.Errorf("no planted bug broke %q", unproven)
	}
}
