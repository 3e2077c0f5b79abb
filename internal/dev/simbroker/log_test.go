package simbroker

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func batch(t *testing.T, offset int64, epoch int32, records ...kraft.Record) []byte {
	w := kraft.NewWriter(nil, kraft.WriterOptions{Offset: offset, Epoch: epoch, Level: kraft.MaxLevel})
	for _, r := range records {
		must(t, w.Append(r))
	}
	return w.Bytes()
}

func topic(name string) *kraft.Topic { return &kraft.Topic{Name: name, TopicID: uuid.UUID{name[0]}} }

func expect(t *testing.T, l *metadataLog, applied int64, topics ...string) {
	t.Helper()
	got := slices.Sorted(maps.Keys(l.image.Topics))
	if offset := l.board.get().Applied; offset != applied || !slices.Equal(got, topics) {
		t.Fatalf("at offset %d with %v, want %d with %v", offset, got, applied, topics)
	}
}

func TestOnlyCommittedRecordsAreApplied(t *testing.T) {
	var seen []int64
	l := newMetadataLog(Config{OnRecord: func(r Record) { seen = append(seen, r.Offset) }}, new(board))
	reply := slices.Concat(batch(t, 0, 1, topic("a")), batch(t, 1, 1, topic("b")), batch(t, 2, 1, topic("lost")))
	must(t, l.append(reply, 1))
	expect(t, l, 0, "a")

	clear(reply) // the connection reuses its buffer
	must(t, l.truncate(2, 1))
	must(t, l.append(batch(t, 2, 2, topic("c")), 3))
	expect(t, l, 2, "a", "b", "c")
	if !slices.Equal(seen, []int64{0, 1, 2}) {
		t.Errorf("the hook saw offsets %v", seen)
	}
}

func TestTransactions(t *testing.T) {
	l := newMetadataLog(Config{}, new(board))
	must(t, l.append(batch(t, 0, 1, topic("a"), new(kraft.BeginTransaction), topic("b")), 3))
	expect(t, l, 0, "a")
	must(t, l.append(batch(t, 3, 1, new(kraft.EndTransaction), new(kraft.BeginTransaction), topic("lost")), 6))
	expect(t, l, 3, "a", "b")
	must(t, l.append(batch(t, 6, 2, new(kraft.AbortTransaction), topic("c")), 8))
	expect(t, l, 7, "a", "b", "c")
}

func TestASnapshotReplacesEverything(t *testing.T) {
	l := newMetadataLog(Config{}, new(board))
	must(t, l.append(batch(t, 0, 1, topic("a")), 1))
	var snapshot bytes.Buffer
	w := kraft.NewSnapshotWriter(&snapshot, kraft.MaxLevel, 2, 0)
	must(t, errors.Join(w.Append(topic("b")), w.Close()))
	must(t, l.load(kraft.SnapshotID{EndOffset: 10, Epoch: 2}, snapshot.Bytes()))
	expect(t, l, 9, "b")
}

func TestFaults(t *testing.T) {
	change := kraft.NewPartitionChange(topic("a").TopicID, 0)
	for name, breach := range map[string]func(*metadataLog) error{
		"gap":               func(l *metadataLog) error { return l.append(batch(t, 2, 2, topic("b")), 3) },
		"epoch falls":       func(l *metadataLog) error { return l.append(batch(t, 1, 1, topic("b")), 2) },
		"topic twice":       func(l *metadataLog) error { return l.append(batch(t, 1, 2, topic("a")), 2) },
		"unknown partition": func(l *metadataLog) error { return l.append(batch(t, 1, 2, &change), 2) },
		"stray end":         func(l *metadataLog) error { return l.append(batch(t, 1, 2, new(kraft.EndTransaction)), 2) },
		"commit undone":     func(l *metadataLog) error { return l.truncate(0, 2) },
	} {
		l := newMetadataLog(Config{}, new(board))
		must(t, l.append(batch(t, 0, 2, topic("a")), 1))
		if err := breach(l); !errors.Is(err, errFault) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestChangesImplyEpochs(t *testing.T) {
	image, id := NewImage(), topic("a").TopicID
	shrink, elect := kraft.NewPartitionChange(id, 0), kraft.NewPartitionChange(id, 0)
	shrink.ISR, shrink.ELR, elect.Leader = []int32{1}, []int32{2}, 1
	created := &kraft.Partition{TopicID: id, Replicas: []int32{1, 2}, ISR: []int32{1, 2}, Leader: 1}
	for _, r := range []kraft.Record{topic("a"), created, &shrink, &elect, new(kraft.ClearELR), new(kraft.ClearELR)} {
		must(t, image.Apply(r))
	}
	if p := image.Topics["a"].Partitions[0]; p.PartitionEpoch != 3 || p.LeaderEpoch != 1 || len(p.ISR) != 1 || len(p.ELR) != 0 {
		t.Errorf("got %+v", p)
	}
}
