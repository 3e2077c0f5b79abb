package kraft

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func snapshotOf(t testing.TB, records ...Record) []byte {
	t.Helper()
	var out bytes.Buffer
	w := NewSnapshotWriter(&out, MaxLevel, 4, 1700000000000)
	for _, r := range records {
		if err := w.Append(r); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestSnapshotRoundTrips(t *testing.T) {
	wantRecords(t, ReadSnapshot(bytes.NewReader(snapshotOf(t))))

	records := append([]Record{&KRaftVersion{1}, sampleOf[*Voters]()},
		slices.Repeat([]Record{&Topic{string(make([]byte, 1000)), idA}}, 1000)...)
	data := snapshotOf(t, records...)
	wantRecords(t, ReadSnapshot(bytes.NewReader(data)), records...)
	for batch, err := range Batches(data) {
		if err != nil || len(batch.Raw) > snapshotBatchBytes+2000 || batch.Epoch != 4 {
			t.Errorf("batch of %d bytes in epoch %d, error %v", len(batch.Raw), batch.Epoch, err)
		}
	}
}

func TestOnlyAWholeSnapshotIsAccepted(t *testing.T) {
	whole := snapshotOf(t, &Topic{"orders", idA})
	for i := range whole {
		if _, err := decodeAll(ReadSnapshot(bytes.NewReader(whole[:i]))); !errors.Is(err, ErrTruncated) {
			t.Errorf("cut at byte %d: %v", i, err)
		}
	}
	for name, data := range map[string][]byte{
		"no header":    write(t, newest, &NoOp{}, &SnapshotFooter{}),
		"two headers":  write(t, newest, &SnapshotHeader{}, &SnapshotHeader{}, &SnapshotFooter{}),
		"after footer": write(t, newest, &SnapshotHeader{}, &SnapshotFooter{}, &NoOp{}),
		"gap":          append(write(t, newest, &SnapshotHeader{}), write(t, WriterOptions{Offset: 2}, &SnapshotFooter{})...),
	} {
		if _, err := decodeAll(ReadSnapshot(bytes.NewReader(data))); !errors.Is(err, ErrCorrupt) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

type fullDisk struct{}

var errFull = errors.New("disk is full")

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

func TestCloseReportsEarlierFailures(t *testing.T) {
	if err := NewSnapshotWriter(fullDisk{}, MaxLevel, 0, 0).Close(); !errors.Is(err, errFull) {
		t.Errorf("full disk: %v", err)
	}
	w := NewSnapshotWriter(new(bytes.Buffer), MinLevel, 0, 0)
	if refused := w.Append(&ClearELR{}); refused == nil || !errors.Is(w.Close(), refused) {
		t.Error("closed a snapshot that lacks a record")
	}
}
