package kraft

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

func TestBatchBoundaries(t *testing.T) {
	w := NewWriter([]byte("kept"), WriterOptions{Offset: 10, Epoch: 3, Timestamp: 99, Level: MaxLevel})
	for _, r := range []Record{&LeaderChange{}, &Voters{}, &NoOp{}, &NoOp{}, nil, nil, &NoOp{}, &KRaftVersion{}} {
		if r == nil {
			w.EndBatch()
		} else if err := w.Append(r); err != nil {
			t.Fatal(err)
		}
	}
	data, kept := bytes.CutPrefix(w.Bytes(), []byte("kept"))
	if !kept || w.NextOffset() != 16 {
		t.Fatalf("prefix kept: %t, next offset: %d", kept, w.NextOffset())
	}
	var got []Batch
	for batch, err := range Batches(data) {
		if err != nil {
			t.Fatal(err)
		}
		batch.Raw = nil
		got = append(got, batch)
	}
	want := []Batch{{10, 12, 3, 99, true, nil}, {12, 14, 3, 99, false, nil}, {14, 15, 3, 99, false, nil}, {15, 16, 3, 99, true, nil}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestBatchesKeepToTheirBound(t *testing.T) {
	const bound = 1000
	records := slices.Repeat([]Record{sampleOf[*Partition]()}, 100)
	data := write(t, WriterOptions{Level: MaxLevel, MaxBatchBytes: bound}, records...)
	for batch, err := range Batches(data) {
		if err != nil || len(batch.Raw) > bound || (len(batch.Raw) < bound*3/4 && batch.EndOffset < 100) {
			t.Errorf("batch of %d bytes, error %v", len(batch.Raw), err)
		}
	}
	wantRecords(t, Entries(data), records...)
}

func TestWriterFollowsMetadataVersion(t *testing.T) {
	data := write(t, WriterOptions{Level: MinLevel}, &Partition{}, &FeatureLevel{MetadataVersion, int16(LevelELR)}, &Partition{})
	var versions []int16
	for entry, err := range Entries(data) {
		if err != nil {
			t.Fatal(err)
		}
		versions = append(versions, entry.Version)
	}
	if want := []int16{1, 0, 2}; !slices.Equal(versions, want) {
		t.Errorf("versions %v, want %v", versions, want)
	}
}

func TestAppendDoesNotAllocate(t *testing.T) {
	buf, records := make([]byte, 0, 1<<20), samples()
	var w Writer
	allocations := testing.AllocsPerRun(10, func() {
		w.Reset(buf, newest)
		for _, r := range records {
			if err := w.Append(r); err != nil {
				t.Fatal(err)
			}
		}
		w.EndBatch()
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestDamageIsNoticed(t *testing.T) {
	data := write(t, newest, &Topic{"orders", idA}, sampleOf[*Partition]())
	for i := 1; i < len(data); i++ {
		if _, err := decodeAll(Entries(data[:i])); !errors.Is(err, ErrTruncated) {
			t.Errorf("cut at byte %d: %v", i, err)
		}
	}
	for i := atMagic; i < len(data); i++ { // the checksum does not cover what comes before
		damaged := bytes.Clone(data)
		damaged[i] ^= 1
		if _, err := decodeAll(Entries(damaged)); !errors.Is(err, ErrCorrupt) {
			t.Errorf("bit flipped in byte %d: %v", i, err)
		}
	}
}

// FuzzEntries mends each input's length and checksum, so that it reaches the
// records. Whatever decodes must then survive a round trip unchanged.
func FuzzEntries(f *testing.F) {
	for _, r := range samples() {
		f.Add(write(f, newest, r))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = bytes.Clone(data)
		if len(data) >= headerBytes {
			binary.BigEndian.PutUint32(data[atLength:], uint32(len(data)-atEpoch))
			binary.BigEndian.PutUint32(data[atCRC:], checksum(data))
		}
		records, _ := decodeAll(entriesOf(ReadBatches(bytes.NewReader(data))))
		first := write(t, newest, slices.DeleteFunc(records, func(r Record) bool { return r.Type() == TypeFeatureLevel })...)
		again, err := decodeAll(Entries(first))
		if err != nil {
			t.Fatal(err)
		}
		if second := write(t, newest, again...); !bytes.Equal(first, second) {
			t.Errorf("wrote %x, then %x", first, second)
		}
	})
}

func benchmarkRecords() []Record {
	replicas := []int32{1, 2, 3}
	change := NewPartitionChange(idA, 7)
	change.ISR, change.Leader = replicas[1:], 2
	return []Record{
		&Partition{TopicID: idA, Replicas: replicas, ISR: replicas, Leader: 1, Directories: []uuid.UUID{idA, idB, idC}},
		&change,
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, r := range benchmarkRecords() {
		b.Run(r.Type().String(), func(b *testing.B) {
			w := NewWriter(nil, newest)
			for b.Loop() {
				if err := w.Append(r); err != nil {
					b.Fatal(err)
				}
				if w.Len() > 1<<20 {
					w.Reset(w.Bytes()[:0], newest)
				}
			}
		})
	}
}

func BenchmarkDecode(b *testing.B) {
	for _, r := range benchmarkRecords() {
		b.Run(r.Type().String(), func(b *testing.B) {
			const perBatch = 1000
			data := write(b, newest, slices.Repeat([]Record{r}, perBatch)...)
			for b.Loop() {
				if _, err := decodeAll(Entries(data)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*perBatch), "ns/record")
		})
	}
}
