package kraft

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// numbered returns records that carry the offsets from first up to end.
func numbered(first, end int64) []Record {
	var records []Record
	for offset := first; offset < end; offset++ {
		records = append(records, &ProducerIDs{NextProducerID: offset})
	}
	return records
}

func batchOf(t *testing.T, first, end int64) []byte {
	t.Helper()
	return write(t, WriterOptions{Offset: first, Level: MaxLevel}, numbered(first, end)...)
}

func segmentAt(offset int64) string { return fmt.Sprintf("%020d.log", offset) }

func logOf(t *testing.T, files map[string][]byte) *Log {
	t.Helper()
	dir := t.TempDir()
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	log, err := OpenLog(dir)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func TestLogContinuesFromLatestSnapshot(t *testing.T) {
	log := logOf(t, map[string][]byte{
		SnapshotID{2, 1}.FileName():               []byte("superseded"),
		SnapshotID{10, 4}.FileName():              snapshotOf(t, &Topic{"orders", idA}),
		SnapshotID{13, 4}.FileName() + ".part":    []byte("unfinished"),
		SnapshotID{14, 4}.FileName() + ".deleted": []byte("withdrawn"),
		"quorum-state":                            []byte("{}"),
		segmentAt(0):                              []byte("covered by the snapshot"),
		segmentAt(5):                              slices.Concat(batchOf(t, 5, 8), batchOf(t, 8, 12)),
		segmentAt(12):                             batchOf(t, 12, 15),
		segmentAt(15):                             nil,
	})
	if *log.Snapshot != (SnapshotID{10, 4}) || !log.Used() {
		t.Errorf("snapshot %+v, used %t", log.Snapshot, log.Used())
	}
	wantRecords(t, log.SnapshotEntries(), &Topic{"orders", idA})
	wantRecords(t, log.Entries(), numbered(10, 15)...)
}

func TestTornTailEndsTheLog(t *testing.T) {
	last := batchOf(t, 3, 6)
	tails := [][]byte{make([]byte, 4096), slices.Concat(last[:70], make([]byte, 4096))}
	for i := 0; i < len(last); i += 7 {
		tails = append(tails, last[:i])
	}
	for _, tail := range tails {
		log := logOf(t, map[string][]byte{segmentAt(0): slices.Concat(batchOf(t, 0, 3), tail)})
		wantRecords(t, log.Entries(), numbered(0, 3)...)
		if log.TornBytes != int64(len(tail)) {
			t.Errorf("%d torn bytes, want %d", log.TornBytes, len(tail))
		}
	}
}

func TestDamageIsNotTakenForATornTail(t *testing.T) {
	flipped, overlong := batchOf(t, 0, 3), batchOf(t, 0, 3)
	flipped[headerBytes+5] ^= 1
	overlong[atLength+1] = 1
	for name, files := range map[string]map[string][]byte{
		"flipped bit":        {segmentAt(0): slices.Concat(flipped, batchOf(t, 3, 6))},
		"overlong batch":     {segmentAt(0): slices.Concat(overlong, batchOf(t, 3, 6))},
		"zeroed page":        {segmentAt(0): slices.Concat(bytes.Repeat([]byte{0}, 4096), batchOf(t, 30, 33))},
		"short segment":      {segmentAt(0): batchOf(t, 0, 3)[:70], segmentAt(3): batchOf(t, 3, 6)},
		"missing segment":    {segmentAt(0): batchOf(t, 0, 3), segmentAt(6): batchOf(t, 6, 9)},
		"missing snapshot":   {segmentAt(6): batchOf(t, 6, 9)},
		"only an empty tail": {segmentAt(6): nil},
		"repeated batch":     {segmentAt(0): slices.Concat(batchOf(t, 0, 3), batchOf(t, 0, 3))},
	} {
		if _, err := decodeAll(logOf(t, files).Entries()); !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrTruncated) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
