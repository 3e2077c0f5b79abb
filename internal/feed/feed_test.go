package feed

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// history is a state with the log that led to it.
type history struct {
	state *metadata.State
	log   Log
}

func (h *history) write(t *testing.T, write func(*metadata.Draft)) {
	t.Helper()
	d := metadata.NewDraft(h.state, 1000, metadata.DefaultLimits())
	write(d)
	state, parts, err := d.Finish()
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		h.log = h.log.With(Segment{Part: part, Epoch: state.Epoch(), Time: state.Time})
	}
	h.state = state
}

func addTopic(d *metadata.Draft, name string) {
	id := uuid.UUID{name[0]}
	p := metadata.Partition{Replicas: []metadata.Replica{{State: metadata.ReplicaOnline, Roles: metadata.InISR}}}
	d.Publish(&kraft.Topic{Name: name, TopicID: id})
	d.Append(&metadata.AddPartitions{Topic: id, Partitions: []metadata.Partition{p, p}})
}

// sample raises the level in the middle of its second segment.
func sample(t *testing.T) *history {
	h := &history{state: metadata.Empty()}
	h.write(t, func(d *metadata.Draft) {
		d.Append(&metadata.BeginEpoch{Epoch: 1})
		d.Publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MinLevel)})
	})
	h.write(t, func(d *metadata.Draft) {
		addTopic(d, "a")
		d.Publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MaxLevel)})
		addTopic(d, "b")
	})
	h.write(t, func(d *metadata.Draft) { d.Append(&metadata.AwaitFirstBroker{}) })
	h.write(t, func(d *metadata.Draft) {
		d.Append(&metadata.BeginEpoch{Epoch: 3})
		d.Append(&metadata.RemoveTopic{Topic: uuid.UUID{'a'}})
	})
	return h
}

func describe(e kraft.Entry) string {
	return fmt.Sprintf("%d@%d %s v%d", e.Offset, e.Epoch, e.Type, e.Version)
}

func (h *history) read(t *testing.T, e *Encoder, from, to metadata.Offset, maxBytes int) (lines []string) {
	t.Helper()
	data, err := e.Read(h.state, h.log, from, to, maxBytes)
	if err != nil {
		t.Fatal(err)
	}
	for entry, err := range kraft.Entries(data) {
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, describe(entry))
	}
	return lines
}

func TestReadFromAndToAnyOffset(t *testing.T) {
	h, e := sample(t), new(Encoder)
	whole := h.read(t, e, 0, h.state.End, math.MaxInt)
	if len(whole) != 11 || whole[4] != "4@1 Partition v1" || whole[7] != "7@1 Partition v2" || whole[10] != "10@3 RemoveTopic v0" {
		t.Fatalf("the log is %q", whole)
	}
	for from := range h.state.End + 1 {
		for to := from; to <= h.state.End; to++ {
			if got := h.read(t, e, from, to, math.MaxInt); !slices.Equal(got, whole[from:to]) {
				t.Errorf("from %d to %d: got %q, want %q", from, to, got, whole[from:to])
			}
		}
	}
	if got := h.read(t, e, 2, h.state.End, 0); !slices.Equal(got, whole[2:9]) {
		t.Errorf("with no room: got %q, want one whole segment", got)
	}
}

func TestTrim(t *testing.T) {
	h := sample(t)
	before := *h
	if h.log.Trim(h.log.bytes, h.log.end).Start() != 0 {
		t.Error("a log within its size was trimmed")
	}
	if h.log = h.log.Trim(0, h.log.end); h.log.Start() != 9 || len(h.read(t, new(Encoder), 9, 11, 0)) != 2 {
		t.Errorf("the log starts at %d, want its last segment kept", h.log.Start())
	}
	h.write(t, func(d *metadata.Draft) { addTopic(d, "c") })
	if got := before.read(t, new(Encoder), 0, 99, math.MaxInt); len(got) != 11 {
		t.Errorf("an earlier log has become %q", got)
	}
	if gap := h.log.With(Segment{Part: metadata.Part{Start: 50, End: 50}}); gap.Start() != 50 || len(gap.Segments()) > 0 {
		t.Errorf("after a gap the log is %+v", gap)
	}
}

func TestSnapshots(t *testing.T) {
	h, snapshots, releases := sample(t), Snapshots{Create: func() (File, error) { return os.CreateTemp(t.TempDir(), "") }}, 0
	defer snapshots.Close()
	offer := func() kraft.SnapshotID {
		id, err := snapshots.Offer(h.state, h.log, func() { releases++ })
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	first := offer()
	h.write(t, func(d *metadata.Draft) { d.Publish(&kraft.NoOp{}) })
	if want := (kraft.SnapshotID{EndOffset: 11, Epoch: 3}); first != want || offer() != want || releases != 1 {
		t.Errorf("offered %+v after %d releases, want %+v built once", first, releases, want)
	}
	snapshot, err := snapshots.Find(first)
	var file []byte
	for err == nil && int64(len(file)) < snapshot.Size {
		var chunk []byte
		chunk, err = snapshot.Read(int64(len(file)), 33)
		file = append(file, chunk...)
	}
	var types []string
	for entry, readErr := range kraft.ReadSnapshot(bytes.NewReader(file)) {
		types, err = append(types, entry.Type.String()), errors.Join(err, readErr)
	}
	if want := []string{"FeatureLevel", "Topic", "Partition", "Partition"}; err != nil || !slices.Equal(types, want) {
		t.Errorf("the snapshot has %q, %v; want %q", types, err, want)
	}
	for _, name := range []string{"c", "d"} {
		h.write(t, func(d *metadata.Draft) { addTopic(d, name) })
		h.log = h.log.Trim(0, h.log.end)
		offer()
	}
	_, findErr := snapshots.Find(first)
	if _, err := snapshot.Read(0, 1); !errors.Is(err, ErrNoSnapshot) || !errors.Is(findErr, ErrNoSnapshot) {
		t.Errorf("two snapshots later, the first gives %v and %v", findErr, err)
	}
}

func TestBatchesAreSharedForAsLongAsTheyAreBeingSent(t *testing.T) {
	h, e := sample(t), new(Encoder)
	batches := func() *Batches {
		b, err := e.Batches(h.state, h.log, 3, 8, math.MaxInt) // a part of a segment
		if err != nil {
			t.Fatal(err)
		}
		return b
	}
	pushOut := func() {
		for i := range metadata.Offset(cachedSegments + 1) {
			e.add(&encoded{span: span{from: h.state.End + i, to: metadata.Offset(e.bytes)}, size: cachedBytes})
		}
	}
	slow := batches()
	pushOut()
	late := batches()
	if &late.Pieces[0][0] != &slow.Pieces[0][0] {
		t.Error("bytes that are still being sent were encoded again")
	}
	slow.Release()
	late.Release()
	if len(e.cache) != cachedSegments {
		t.Errorf("%d segments are kept once all have been sent", len(e.cache))
	}
}
