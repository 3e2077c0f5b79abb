package statemachine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

var topicID = uuid.UUID{1}

// line is a line of the state.change log.
type line struct {
	Level         string `json:"@level"`
	Topic         string
	Partition     int32
	Broker        int32
	From, To      string
	ValidPrevious []string `json:"valid_previous"`
}

type bench struct {
	*Machine
	draft *metadata.Draft
	out   bytes.Buffer
}

// newBench has three live brokers, and a topic of two partitions on all of them.
func newBench(level hclog.Level) *bench {
	b := new(bench)
	b.Machine = New(Defaults{MinISR: 1}, hclog.New(&hclog.LoggerOptions{Level: level, Output: &b.out, JSONFormat: true}))
	d := metadata.NewDraft(metadata.Empty(), 0, metadata.DefaultLimits())
	brokers := []metadata.BrokerID{1, 2, 3}
	for _, id := range brokers {
		d.Publish(&kraft.RegisterBroker{BrokerID: int32(id)})
	}
	d.Publish(&kraft.Topic{Name: "a", TopicID: topicID})
	partitions := []metadata.Partition{b.NewPartition(d, "a", 0, brokers), b.NewPartition(d, "a", 1, brokers)}
	d.Append(&metadata.AddPartitions{Topic: topicID, Partitions: partitions})
	b.draft = metadata.NewDraft(&d.State, 0, metadata.DefaultLimits())
	b.out.Reset()
	return b
}

func (b *bench) lines(t *testing.T) (lines []line) {
	t.Helper()
	for text := range strings.Lines(b.out.String()) {
		var l line
		if err := json.Unmarshal([]byte(text), &l); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		lines = append(lines, l)
	}
	return lines
}

func (b *bench) replica(index int32, broker metadata.BrokerID) metadata.Replica {
	return *b.draft.Topic(topicID).Partition(index).Replica(broker)
}

func replicaID(index int32, broker metadata.BrokerID) ReplicaID {
	return ReplicaID{metadata.PartitionID{Topic: topicID, Index: index}, broker}
}

func TestAllPairsOfStates(t *testing.T) {
	// A row for each state that is left, and a column for each that is entered.
	table := []string{
		".xx....", // New
		".xx....", // Online
		".xxx.x.", // Offline
		"....xx.", // DeletionStarted
		"......x", // DeletionSuccessful
		".xx....", // DeletionIneligible
		"x......", // NonExistent
	}
	valid := func(from, to metadata.ReplicaState) bool { return table[from-1][to-1] == 'x' }
	for from := metadata.ReplicaNew; from <= metadata.ReplicaNonExistent; from++ {
		for to := metadata.ReplicaNew; to <= metadata.ReplicaNonExistent; to++ {
			want, state, refusals := line{Level: "trace", Topic: "a", Partition: 4, Broker: 2, From: from.String(), To: to.String()}, to, int64(0)
			if !valid(from, to) {
				want.Level, state, refusals = "error", from, 1
				for previous := metadata.ReplicaNew; previous <= metadata.ReplicaNonExistent; previous++ {
					if valid(previous, to) {
						want.ValidPrevious = append(want.ValidPrevious, previous.String())
					}
				}
			}
			b := newBench(hclog.Trace)
			got := b.Advance("a", metadata.BrokerReplicas{Broker: 2, State: from, Partitions: []int32{4}}, to)
			if lines := b.lines(t); got != state || b.InvalidTransitions() != refusals || fmt.Sprint(lines) != fmt.Sprint([]line{want}) {
				t.Errorf("%s to %s: reached %s with %d refusals and the log %+v, want %s and %+v",
					from, to, got, b.InvalidTransitions(), lines, state, want)
			}
		}
	}
}

func TestARefusalLeavesTheRestOfTheBatchGoing(t *testing.T) {
	b := newBench(hclog.Info)
	b.Change(b.draft, []ReplicaID{replicaID(7, 2), replicaID(0, 9), replicaID(1, 3)}, metadata.ReplicaOffline)
	if r := b.replica(1, 3); r.State != metadata.ReplicaOffline || r.Is(metadata.InISR) {
		t.Errorf("the valid replica is %+v, want it offline and out of the ISR", r)
	}
	if len(b.lines(t)) != 2 || b.InvalidTransitions() != 2 {
		t.Errorf("%d refusals with the log %+v, want 2", b.InvalidTransitions(), b.lines(t))
	}
}

func TestALivePartitionKeepsItsReplicas(t *testing.T) {
	b := newBench(hclog.Info)
	b.Change(b.draft, []ReplicaID{replicaID(0, 3)}, metadata.ReplicaOffline)
	b.Change(b.draft, []ReplicaID{replicaID(0, 2), replicaID(0, 3)}, metadata.ReplicaDeletionStarted)
	if b.replica(0, 2).State != metadata.ReplicaNew || b.replica(0, 3).State != metadata.ReplicaOffline || b.InvalidTransitions() != 2 {
		t.Errorf("the partition is %+v after %d refusals", b.draft.Topic(topicID).Partition(0), b.InvalidTransitions())
	}
}

func TestEmptyInputDoesNothing(t *testing.T) {
	b := newBench(hclog.Trace)
	b.Change(b.draft, nil, metadata.ReplicaOffline)
	if !b.draft.Empty() || b.out.Len() > 0 {
		t.Errorf("records were written, or the log has %q", b.out.String())
	}
}

func TestABatchGoesBrokerByBroker(t *testing.T) {
	b := newBench(hclog.Trace)
	b.Change(b.draft, []ReplicaID{replicaID(0, 3), replicaID(0, 2), replicaID(1, 3), replicaID(1, 2)}, metadata.ReplicaOnline)
	var order [][2]int32
	for _, l := range b.lines(t) {
		order = append(order, [2]int32{l.Broker, l.Partition})
	}
	if want := [][2]int32{{2, 0}, {2, 1}, {3, 0}, {3, 1}}; !slices.Equal(order, want) {
		t.Errorf("the order of (broker, partition) was %v, want %v", order, want)
	}
	if _, parts, err := b.draft.Finish(); err != nil || len(parts) != 1 || parts[0].End != parts[0].Start {
		t.Errorf("got %+v, %v; want one entry, with no record for brokers", parts, err)
	}
}

func TestTracingCostsNothingWhenOff(t *testing.T) {
	b := newBench(hclog.Info)
	allocations := testing.AllocsPerRun(100, func() { b.step(replicaName{"a", 1000, 1000}, metadata.ReplicaNew, metadata.ReplicaOnline) })
	if allocations > 0 || b.out.Len() > 0 {
		t.Errorf("%v allocations, and the log has %q", allocations, b.out.String())
	}
}

func TestABlindBrokerLeadsOnlyIfNoOtherCan(t *testing.T) {
	type brokers = []metadata.BrokerID
	for _, c := range []struct {
		blind               brokers
		ofNew, afterFailure metadata.BrokerID
	}{{nil, 1, 2}, {brokers{2}, 1, 3}, {brokers{1, 2}, 3, 3}, {brokers{2, 3}, 1, 2}, {brokers{1, 2, 3}, 1, 2}} {
		b := newBench(hclog.Off)
		b.draft.Blind = c.blind
		if got := b.NewPartition(b.draft, "a", 2, brokers{1, 2, 3}).Leader; got != c.ofNew {
			t.Errorf("with %v blind, a new partition is led by %d, want %d", c.blind, got, c.ofNew)
		}
		if b.Edit(b.draft, replicaID(0, 1).PartitionID).Commit() != 0 {
			t.Errorf("with %v blind, the leader did not stay", c.blind)
		}
		b.Change(b.draft, []ReplicaID{replicaID(0, 1)}, metadata.ReplicaOffline)
		if got := b.draft.Topic(topicID).Partition(0).Leader; got != c.afterFailure {
			t.Errorf("with %v blind, %d took over, want %d", c.blind, got, c.afterFailure)
		}
	}
}

func TestAPreferredElectionPassesOverABlindBroker(t *testing.T) {
	b, id := newBench(hclog.Off), replicaID(0, 1).PartitionID
	reorder := b.Edit(b.draft, id)
	reorder.Reassign([]metadata.BrokerID{2, 1, 3})
	reorder.Commit()
	for _, c := range []struct{ blind, want metadata.BrokerID }{{2, 1}, {3, 2}} {
		b.draft.Blind = []metadata.BrokerID{c.blind}
		edit := b.Edit(b.draft, id)
		edit.Elect(Preferred)
		edit.Commit()
		if got := b.draft.Topic(topicID).Partition(0).Leader; got != c.want {
			t.Errorf("with %d blind, %d leads, want %d", c.blind, got, c.want)
		}
	}
}
