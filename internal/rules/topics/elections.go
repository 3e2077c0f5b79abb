package topics

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// ElectLeaders returns a function that decides a request, filling in the
// response. A request for all partitions works until a draft is full and
// returns false; call it with later drafts until it returns true.
func ElectLeaders(m *statemachine.Machine, req *kmsg.ElectLeadersRequest, resp *kmsg.ElectLeadersResponse) func(*metadata.Draft) bool {
	kind := statemachine.Preferred
	if req.ElectionType == 1 {
		kind = statemachine.Unclean
	}
	if req.Topics == nil {
		return electAll(m, kind, resp)
	}
	return func(d *metadata.Draft) bool {
		for _, ask := range req.Topics {
			results := kmsg.ElectLeadersResponseTopic{Topic: ask.Topic}
			for _, index := range ask.Partitions {
				t, err := findPartition(&d.State, ask.Topic, index)
				if err == nil {
					err = elect(m, d, t, index, kind)
				}
				reportElection(&results, index, err)
			}
			resp.Topics = append(resp.Topics, results)
		}
		return true
	}
}

// electAll lists every topic, and of its partitions those that needed an election.
func electAll(m *statemachine.Machine, kind statemachine.Election, resp *kmsg.ElectLeadersResponse) func(*metadata.Draft) bool {
	var all scan
	places := map[string]int{}
	results := func(t *metadata.Topic) *kmsg.ElectLeadersResponseTopic {
		if _, listed := places[t.Name]; !listed {
			places[t.Name], resp.Topics = len(resp.Topics), append(resp.Topics, kmsg.ElectLeadersResponseTopic{Topic: t.Name})
		}
		return &resp.Topics[places[t.Name]]
	}
	return func(d *metadata.Draft) bool {
		if !all.run(d, kind, func(t *metadata.Topic, index int32) { reportElection(results(t), index, elect(m, d, t, index, kind)) }) {
			return false
		}
		for _, t := range d.Topics() {
			results(t)
		}
		return true
	}
}

func reportElection(results *kmsg.ElectLeadersResponseTopic, index int32, err error) {
	result := kmsg.ElectLeadersResponseTopicPartition{Partition: index}
	result.ErrorCode, result.ErrorMessage = request.Outcome(err)
	results.Partitions = append(results.Partitions, result)
}

func needsElection(p metadata.Partition, kind statemachine.Election) bool {
	if kind == statemachine.Preferred {
		return p.Leader != p.Replicas[0].Broker
	}
	return p.Leader == metadata.NoLeader
}

func elect(m *statemachine.Machine, d *metadata.Draft, t *metadata.Topic, index int32, kind statemachine.Election) error {
	if !needsElection(t.Partition(index), kind) {
		return kerr.ElectionNotNeeded
	}
	edit := m.Edit(d, metadata.PartitionID{Topic: t.ID, Index: index})
	edit.Elect(kind)
	switch {
	case edit.Commit()&metadata.FieldLeader != 0:
		return nil
	case kind == statemachine.Preferred:
		return kerr.PreferredLeaderNotAvailable
	}
	return kerr.EligibleLeadersNotAvailable
}

// scan is a walk over all partitions that may span drafts.
type scan struct{ next metadata.PartitionID }

// run visits the partitions that need an election until the draft is full, and
// reports whether it got to the end.
func (s *scan) run(d *metadata.Draft, kind statemachine.Election, visit func(*metadata.Topic, int32)) bool {
	for {
		var t *metadata.Topic
		if s.next, t = d.NextPartition(s.next); t == nil {
			return true
		}
		for ; t.Has(s.next.Index); s.next.Index++ {
			if d.Full() {
				return false
			}
			d.Spend(2)
			if needsElection(t.Partition(s.next.Index), kind) {
				d.Spend(20)
				visit(t, s.next.Index)
			}
		}
	}
}

// ElectionTimer holds elections of one kind, wherever they are needed, once in
// every interval. It lasts as long as one leadership.
type ElectionTimer struct {
	kind     statemachine.Election
	interval time.Duration
	due      time.Time
	scan
}

// NewElectionTimer returns a timer whose first round is one interval from now.
func NewElectionTimer(kind statemachine.Election, interval time.Duration, now time.Time) *ElectionTimer {
	return &ElectionTimer{kind: kind, interval: interval, due: now.Add(interval)}
}

// Run does a slice of a round that is due, and reports whether more is left.
func (e *ElectionTimer) Run(m *statemachine.Machine, d *metadata.Draft, now time.Time) (more bool) {
	if now.Before(e.due) {
		return false
	}
	needed := d.Counts.OfflinePartitions
	if e.kind == statemachine.Preferred {
		needed = d.Counts.Imbalanced
	}
	// A partition with no candidate now is tried again in the next round.
	if needed > 0 && !e.run(d, e.kind, func(t *metadata.Topic, index int32) { _ = elect(m, d, t, index, e.kind) }) {
		return true
	}
	e.due, e.scan = now.Add(e.interval), scan{}
	return false
}
