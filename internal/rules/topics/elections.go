package topics

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// ElectLeaders returns the function that decides a request (KIP-460), a slice
// at a time, filling in the response. Any goroutine may call it.
func ElectLeaders(m *statemachine.Machine, req *kmsg.ElectLeadersRequest, resp *kmsg.ElectLeadersResponse) func(*metadata.Draft) bool {
	kind := statemachine.Preferred
	if req.ElectionType == 1 {
		kind = statemachine.Unclean
	}
	if req.Topics == nil {
		return electAll(m, kind, resp)
	}
	return electListed(m, kind, req, resp)
}

func electListed(m *statemachine.Machine, kind statemachine.Election,
	req *kmsg.ElectLeadersRequest, resp *kmsg.ElectLeadersResponse,
) func(*metadata.Draft) bool {
	type ask struct {
		topic  *string
		result *kmsg.ElectLeadersResponseTopicPartition
	}
	var asks []ask
	for _, topic := range req.Topics {
		results := make([]kmsg.ElectLeadersResponseTopicPartition, len(topic.Partitions))
		resp.Topics = append(resp.Topics, kmsg.ElectLeadersResponseTopic{Topic: topic.Topic, Partitions: results})
		for i, index := range topic.Partitions {
			results[i].Partition = index
			asks = append(asks, ask{&topic.Topic, &results[i]})
		}
	}
	items := metadata.NewItems(len(asks))
	return func(d *metadata.Draft) bool {
		return items.Decide(d, func(dryRun bool) metadata.Batch {
			return metadata.Immediate(func(i int) (records int) {
				result, start := asks[i].result, d.End
				t, err := findPartition(&d.State, *asks[i].topic, result.Partition)
				switch {
				case err != nil:
				case dryRun && needsElection(t.Partition(result.Partition), kind):
					return 1
				default:
					err = elect(m, d, t, result.Partition, kind)
				}
				result.ErrorCode, result.ErrorMessage = request.Outcome(err)
				return int(d.End - start)
			})
		})
	}
}

// electAll lists every topic, and of its partitions those that needed an election.
func electAll(m *statemachine.Machine, kind statemachine.Election, resp *kmsg.ElectLeadersResponse) func(*metadata.Draft) bool {
	var listed *metadata.Topic
	all := scan{enter: func(t *metadata.Topic) {
		if listed == nil || listed.ID != t.ID {
			resp.Topics = append(resp.Topics, kmsg.ElectLeadersResponseTopic{Topic: t.Name})
		}
		listed = t
	}}
	return func(d *metadata.Draft) bool {
		return all.run(d, kind, func(t *metadata.Topic, index int32) {
			reportElection(&resp.Topics[len(resp.Topics)-1], index, elect(m, d, t, index, kind))
		})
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
	if t.Suspended() {
		return request.Refuse(kerr.EligibleLeadersNotAvailable,
			"Topic %q is deleted, and in its grace. `controllerd topics undelete` brings it back.", t.Name)
	}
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

// scan is a pass over all partitions that may span drafts.
type scan struct {
	next  metadata.PartitionID
	enter func(*metadata.Topic) // if set, is told of each topic, once in each draft
}

// run visits the partitions that need an election until the draft is full, and
// reports whether it got to the end.
func (s *scan) run(d *metadata.Draft, kind statemachine.Election, visit func(*metadata.Topic, int32)) bool {
	for {
		var t *metadata.Topic
		s.next, t = d.NextPartition(s.next)
		if t == nil {
			return true
		}
		d.Spend(30)
		if s.enter != nil {
			s.enter(t)
		}
		for ; t.Has(s.next.Index); s.next.Index++ {
			if d.Full() {
				return false
			}
			d.Spend(2)
			if !t.Suspended() && needsElection(t.Partition(s.next.Index), kind) {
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
