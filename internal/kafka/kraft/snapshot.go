package kraft

import (
	"fmt"
	"io"
	"iter"
)

// snapshotBatchBytes is about all the memory that a SnapshotWriter holds.
const snapshotBatchBytes = 256 << 10

// SnapshotID names a snapshot by the part of the log that it covers.
type SnapshotID struct {
	EndOffset int64 // the offset after the last record covered
	Epoch     int32 // the epoch of that record
}

// FileName returns the name under which Kafka stores the snapshot.
func (id SnapshotID) FileName() string {
	return fmt.Sprintf("%020d-%010d.checkpoint", id.EndOffset, id.Epoch)
}

// SnapshotWriter streams a snapshot: a header, the records, a footer. The same
// arguments and records always give the same bytes.
//
// Brokers expect KRaftVersion and Voters first, then the FeatureLevel of
// metadata.version, and no transaction markers.
type SnapshotWriter struct {
	out     io.Writer
	batches Writer
	err     error
}

// NewSnapshotWriter starts a snapshot. The epoch and the timestamp, in Unix
// milliseconds, are those of the last log record that it covers.
func NewSnapshotWriter(out io.Writer, level Level, epoch int32, timestamp int64) *SnapshotWriter {
	s := &SnapshotWriter{out: out}
	s.batches.Reset(nil, WriterOptions{Epoch: epoch, Timestamp: timestamp, Level: level})
	s.appendAlone(&SnapshotHeader{LastContainedLogTimestamp: timestamp})
	return s
}

// Append adds a record. A snapshot that lacks one is worthless, so after an
// error every call fails, Close too: it is enough to check that.
func (s *SnapshotWriter) Append(r Record) error {
	if s.err == nil {
		s.err = s.batches.Append(r)
	}
	if s.batches.Len() >= snapshotBatchBytes {
		s.flush()
	}
	return s.err
}

// Close writes what is left, and the footer. It does not close the stream.
func (s *SnapshotWriter) Close() error {
	s.appendAlone(&SnapshotFooter{})
	s.flush()
	return s.err
}

func (s *SnapshotWriter) appendAlone(r Record) {
	s.batches.EndBatch()
	if s.err == nil {
		s.err = s.batches.Append(r)
	}
	s.batches.EndBatch()
}

func (s *SnapshotWriter) flush() {
	if s.err != nil {
		return
	}
	data := s.batches.Bytes()
	if _, err := s.out.Write(data); err != nil {
		s.err = fmt.Errorf("write snapshot: %w", err)
	}
	s.batches.Reset(data[:0], s.batches.options)
}

// ReadSnapshot yields the entries between a snapshot's header and its footer,
// each valid until the next. It ends with an error unless the snapshot is whole.
func ReadSnapshot(r io.Reader) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		var frame snapshotFrame
		for entry, err := range entriesOf(ReadBatches(r)) {
			if err == nil {
				err = frame.admit(entry)
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
			if entry.Type != TypeSnapshotHeader && entry.Type != TypeSnapshotFooter && !yield(entry, nil) {
				return
			}
		}
		if !frame.ended {
			yield(Entry{}, fmt.Errorf("%w: the snapshot has no footer", ErrTruncated))
		}
	}
}

// snapshotFrame checks that entries run from a header to a footer without a gap.
type snapshotFrame struct {
	next  int64
	ended bool
}

func (f *snapshotFrame) admit(entry Entry) error {
	switch {
	case f.ended:
		return fmt.Errorf("%w: records follow the snapshot's footer", ErrCorrupt)
	case (f.next == 0) != (entry.Type == TypeSnapshotHeader):
		return fmt.Errorf("%w: a snapshot starts with its only header, but record %d is a %s", ErrCorrupt, f.next, entry.Type)
	case entry.Offset != f.next:
		return fmt.Errorf("%w: the snapshot has record %d in place of %d", ErrCorrupt, entry.Offset, f.next)
	}
	f.next++
	f.ended = entry.Type == TypeSnapshotFooter
	return nil
}
