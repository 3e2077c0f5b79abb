// Package topics holds the rules that shape topics: creation, placement, more
// partitions, reassignments and the elections that operators and timers call.
//
// It writes records to a draft and knows nothing of Raft, sockets or the
// clock.
package topics

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/policy"
	"github.com/controllerd/controllerd/statemachine"
)

// What one request may create. A topic's new partitions are applied together,
// so these bound the memory that they take and how long others wait for them.
const (
	MaxNewPartitions = 500_000
	MaxNewReplicas   = 2_500_000
)

// Rules are the rules of topics. They belong to the writer's goroutine.
type Rules struct {
	NodeID            int32
	Partitions        int32 // for a topic that asks for the default
	ReplicationFactor int16
	Schema            *configdef.Schema
	Policy            policy.Rules
	Machine           *statemachine.Machine
	Random            *rand.ChaCha8 // for ids and placement
	// Reserved, if set, names the brokers that automatic placement leaves out.
	Reserved func(*metadata.State) []metadata.BrokerID
}

// Job decides a slice of a request, and reports whether it was the last. The
// functions that return one may be called by any goroutine.
type Job func(*Rules, *metadata.Draft) (done bool)

// assignmentEffort is what checking the brokers of one partition takes from a slice.
const assignmentEffort = 10

var errRepeated = request.Refuse(kerr.InvalidRequest, "The request names this topic more than once.")

// spender is a request that creates partitions. A dry run has one of its own.
type spender struct {
	request.Caller
	dryRun bool
	taken  allowance
}

// spend takes a layout from the request's allowance and the caller's quota.
func (s *spender) spend(l layout) error {
	if err := s.taken.take(l.count, l.width); err != nil || s.dryRun {
		return err
	}
	return s.Charge(int(l.count))
}

// allowance is what a request may still create.
type allowance struct{ partitions, replicas int64 }

func (a *allowance) take(partitions int32, width int) error {
	next := allowance{a.partitions + int64(partitions), a.replicas + int64(partitions)*int64(width)}
	if next.partitions > MaxNewPartitions || next.replicas > MaxNewReplicas {
		return request.Refuse(kerr.PolicyViolation,
			"One request may create at most %d partitions and %d replicas.", MaxNewPartitions, MaxNewReplicas)
	}
	*a = next
	return nil
}

// layout says where the new partitions of a topic go.
type layout struct {
	count  int32
	width  int
	manual [][]metadata.BrokerID // nil for automatic placement
}

// addition is new partitions for a topic, which have passed every check.
type addition struct {
	item  int // of its request
	id    uuid.UUID
	name  string
	first int32 // the topic's size so far
	layout
}

// placement returns the brokers of an addition's partitions 0, 1, 2 and so on.
type placement func(index int32) []metadata.BrokerID

func (r *Rules) placement(l layout, p *placer) placement {
	if l.manual != nil {
		return func(i int32) []metadata.BrokerID { return l.manual[i] }
	}
	return p.start(l.width, r.Random)
}

// partitionRecords yields the records of a run of an addition's partitions, each valid until the next.
func (r *Rules) records(d *metadata.Draft, a addition, place placement, from, to int32) iter.Seq[*metadata.AddPartitions] {
	return func(yield func(*metadata.AddPartitions) bool) {
		record := metadata.AddPartitions{Topic: a.id, Partitions: make([]metadata.Partition, 0, min(to-from, metadata.PartitionsPerRecord))}
		for i := from; i < to; {
			record.First, record.Partitions = a.first+i, record.Partitions[:0]
			for ; i < to && len(record.Partitions) < metadata.PartitionsPerRecord; i++ {
				record.Partitions = append(record.Partitions, r.Machine.NewPartition(d, a.name, a.first+i, place(i)))
			}
			if !yield(&record) {
				return
			}
		}
	}
}

// checkBrokers reads a list of brokers that a client has chosen for a
// partition. Those among current have a replica already.
func checkBrokers(s *metadata.State, ids []int32, current metadata.Partition) ([]metadata.BrokerID, error) {
	if len(ids) == 0 || len(ids) > len(s.Brokers()) {
		return nil, request.Refuse(kerr.InvalidReplicaAssignment, "A partition needs 1 to %d brokers, not %d.", len(s.Brokers()), len(ids))
	}
	brokers := make([]metadata.BrokerID, 0, len(ids))
	for _, id := range ids {
		if err := s.CheckAssignable(metadata.BrokerID(id), current); err != nil {
			return nil, err
		}
		if slices.Contains(brokers, metadata.BrokerID(id)) {
			return nil, request.Refuse(kerr.InvalidReplicaAssignment, "Broker %d is named twice for one partition.", id)
		}
		brokers = append(brokers, metadata.BrokerID(id))
	}
	return brokers, nil
}

// checkNewPartition reads the brokers chosen for a partition that does not exist yet.
func checkNewPartition(s *metadata.State, ids []int32, width int) ([]metadata.BrokerID, error) {
	brokers, err := checkBrokers(s, ids, metadata.Partition{})
	switch {
	case err != nil:
		return nil, err
	case len(brokers) != width:
		return nil, request.Refuse(kerr.InvalidReplicaAssignment, "One partition has %d replicas, and another %d.", width, len(brokers))
	case !slices.ContainsFunc(brokers, func(id metadata.BrokerID) bool { return s.Broker(id).Active() }):
		return nil, request.Refuse(kerr.InvalidReplicaAssignment, "Brokers %v are all fenced or shutting down, so none could lead.", ids)
	}
	return brokers, nil
}

// findPartition returns the partition that a request names.
func findPartition(s *metadata.State, name string, index int32) (*metadata.Topic, error) {
	t := s.TopicNamed(name)
	if t == nil {
		return nil, request.Refuse(kerr.UnknownTopicOrPartition, "Topic %q does not exist.", name)
	} else if !t.Has(index) {
		return nil, request.Refuse(kerr.UnknownTopicOrPartition, "Topic %q has no partition %d.", name, index)
	}
	return t, nil
}
