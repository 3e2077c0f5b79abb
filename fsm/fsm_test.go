package fsm

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

func newFSM() *FSM { return New(1<<20, func(error) {}) }

// found writes a small cluster, with most kinds of record.
func found(d *metadata.Draft) {
	d.Append(&metadata.BeginEpoch{Epoch: 1})
	d.Publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MaxLevel)})
	d.Publish(&kraft.RegisterBroker{BrokerID: 1, LogDirs: []uuid.UUID{{9}}})
	d.Append(&metadata.MarkBroker{Broker: 1, BrokerStatus: metadata.BrokerStatus{Reconciling: true}})
	p := metadata.Partition{Leadership: metadata.Leadership{Leader: 1}, Replicas: []metadata.Replica{
		{Broker: 1, Dir: d.DirRef(uuid.UUID{9}), State: metadata.ReplicaNew, Roles: metadata.InISR},
		{Broker: 2, State: metadata.ReplicaOffline, Roles: metadata.Adding},
	}}
	for _, name := range []string{"a", "b"} {
		d.Publish(&kraft.Topic{Name: name, TopicID: uuid.UUID{name[0]}})
		d.Append(&metadata.AddPartitions{Topic: uuid.UUID{name[0]}, Partitions: []metadata.Partition{p, p}})
	}
	d.Publish(&kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: "a", Name: "retention.ms", Value: new("1")})
	d.Append(&metadata.ChangePartition{
		ID: metadata.PartitionID{Topic: uuid.UUID{'a'}}, To: p, Fields: metadata.FieldLeader | metadata.FieldDirs,
	})
	d.Append(&metadata.OnlineReplicas{Topic: uuid.UUID{'a'}, Broker: 1})
	d.Append(&metadata.MarkTopic{Topic: uuid.UUID{'a'}, Queued: &metadata.DeleteRequest{At: 1, By: "operator"}})
	d.Append(&metadata.RemoveTopic{Topic: uuid.UUID{'b'}})
	d.Append(&metadata.AdvanceDeletion{
		Offset: d.End - 1, States: []metadata.ReplicaState{metadata.ReplicaDeletionStarted, metadata.ReplicaDeletionIneligible},
	})
}

func noOp(d *metadata.Draft) { d.Publish(&kraft.NoOp{}) }

// propose returns a draft's entries, which are small enough to be several.
func propose(t testing.TB, f *FSM, term uint64, write func(*metadata.Draft)) [][]byte {
	t.Helper()
	d := metadata.NewDraft(f.Image().State, 1000, metadata.Limits{PartBytes: 100})
	write(d)
	entries, err := f.Propose(term, f.Image(), d)
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func apply(f *FSM, term uint64, entries ...[]byte) (err error) {
	for _, data := range entries {
		failure, _ := f.Apply(&raft.Log{Term: term, Data: data}).(error)
		err = errors.Join(err, failure)
	}
	return err
}

func mustApply(t testing.TB, f *FSM, term uint64, entries ...[]byte) {
	t.Helper()
	if err := apply(f, term, entries...); err != nil {
		t.Fatal(err)
	}
}

func save(t testing.TB, f *FSM) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := f.Image().Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func restore(f *FSM, data []byte) error { return f.Restore(io.NopCloser(bytes.NewReader(data))) }

func TestAnEntryOfAnotherTermOrPositionIsSkipped(t *testing.T) {
	f := newFSM()
	entry := propose(t, f, 1, noOp)[0]
	if err := apply(f, 2, entry); !errors.Is(err, ErrSkipped) || f.Image().Position != 0 {
		t.Errorf("in a later term: %v, at position %d", err, f.Image().Position)
	}
	mustApply(t, f, 1, entry)
	if err := apply(f, 1, entry); !errors.Is(err, ErrSkipped) || f.Image().End != 1 {
		t.Errorf("a second time: %v, at offset %d", err, f.Image().End)
	}
}

func TestStagedPartsSurviveASnapshot(t *testing.T) {
	leader := newFSM()
	entries := propose(t, leader, 1, found)
	mustApply(t, leader, 1, entries...)
	if len(entries) < 3 {
		t.Fatalf("only %d entries", len(entries))
	}
	for cut := range entries {
		before, after := newFSM(), newFSM()
		mustApply(t, before, 1, entries[:cut]...)
		if err := restore(after, save(t, before)); err != nil || after.Image().End != 0 {
			t.Fatalf("after %d parts: %v, with offsets up to %d", cut, err, after.Image().End)
		}
		mustApply(t, after, 1, entries[cut:]...)
		if !bytes.Equal(save(t, after), save(t, leader)) {
			t.Errorf("a node restored after %d parts differs from the leader", cut)
		}
	}
}

func TestANewLeaderDiscardsStagedParts(t *testing.T) {
	f := newFSM()
	entries := propose(t, f, 1, found)
	mustApply(t, f, 1, entries[:len(entries)-1]...)
	mustApply(t, f, 2, propose(t, f, 2, noOp)...)
	if err := apply(f, 2, entries[len(entries)-1]); !errors.Is(err, ErrSkipped) || f.Image().End != 1 || f.Image().Counts.Topics != 0 {
		t.Errorf("%v, at offset %d with %+v", err, f.Image().End, f.Image().Counts)
	}
}

func TestAnUnknownFormatStopsTheNode(t *testing.T) {
	var fatal []error
	f := New(1<<20, func(err error) { fatal = append(fatal, err) })
	good, data := propose(t, f, 1, noOp)[0], save(t, f)
	data[0] = Format + 1
	if err := restore(f, data); err == nil || !strings.Contains(err.Error(), "has format 3") {
		t.Errorf("a later snapshot gives %v", err)
	}
	err := apply(f, 1, append([]byte{Format + 1}, good[1:]...), good)
	if _, snapshotErr := f.Snapshot(); err == nil || snapshotErr == nil || len(fatal) != 1 ||
		!strings.Contains(fatal[0].Error(), "has format 3") || f.Image().Position != 0 {
		t.Errorf("a later entry gives %v and %v, at position %d", err, fatal, f.Image().Position)
	}
}

func TestASnapshotThatIsCutShortIsRefused(t *testing.T) {
	f := newFSM()
	mustApply(t, f, 1, propose(t, f, 1, found)...)
	data, before := save(t, f), f.Image()
	for size := range data {
		if err := restore(f, data[:size]); err == nil || f.Image() != before {
			t.Fatalf("%d bytes of %d: %v", size, len(data), err)
		}
	}
}
