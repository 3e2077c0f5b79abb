package kraft

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
)

// LogDirName is where a KRaft node keeps its log, inside its metadata directory.
const LogDirName = "__cluster_metadata-0"

// Names are padded with zeros, so their order is that of their offsets.
var (
	segmentName    = regexp.MustCompile(`^(\d{20})\.log$`)
	checkpointName = regexp.MustCompile(`^(\d{20})-(\d{10})\.checkpoint$`)
)

// Log is the metadata log of a stopped KRaft node: its latest snapshot, and the
// records after it. It is only ever read.
//
// The directory does not say how much of the log was committed, so the last
// records may be ones that the quorum never accepted.
type Log struct {
	// Snapshot is nil if the directory has none. The one that kafka-storage
	// format leaves has the zero id.
	Snapshot *SnapshotID
	// TornBytes is the size of the unfinished write that ended the log, once
	// Entries has reached it.
	TornBytes int64

	dir      string
	segments []segment // by offset
}

type segment struct {
	path       string
	baseOffset int64
	size       int64
}

// OpenLog lists a directory named LogDirName.
func OpenLog(dir string) (*Log, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("open KRaft log: %w", err)
	}
	log := &Log{dir: dir}
	for _, file := range files {
		if err := log.add(file.Name()); err != nil {
			return nil, fmt.Errorf("open KRaft log: %s: %w", filepath.Join(dir, file.Name()), err)
		}
	}
	return log, nil
}

func (l *Log) add(name string) error {
	if m := checkpointName.FindStringSubmatch(name); m != nil {
		offset, offsetErr := strconv.ParseInt(m[1], 10, 64)
		epoch, epochErr := strconv.ParseInt(m[2], 10, 32)
		l.Snapshot = &SnapshotID{EndOffset: offset, Epoch: int32(epoch)}
		return errors.Join(offsetErr, epochErr)
	}
	if m := segmentName.FindStringSubmatch(name); m != nil {
		path := filepath.Join(l.dir, name)
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		offset, err := strconv.ParseInt(m[1], 10, 64)
		l.segments = append(l.segments, segment{path, offset, info.Size()})
		return err
	}
	return nil
}

// Used reports whether a node has ever written a record here, as opposed to
// the directory being only formatted.
func (l *Log) Used() bool {
	for _, s := range l.segments {
		if s.size > 0 || s.baseOffset > 0 {
			return true
		}
	}
	return l.start() > 0
}

// Fingerprint is a line of text that changes whenever a node adds to the log.
func (l *Log) Fingerprint() string {
	var last segment
	if len(l.segments) > 0 {
		last = l.segments[len(l.segments)-1]
	}
	return fmt.Sprintf("snapshot to offset %d, then a segment from offset %d with %d bytes\n", l.start(), last.baseOffset, last.size)
}

// start returns the first offset that the snapshot does not cover.
func (l *Log) start() int64 {
	if l.Snapshot == nil {
		return 0
	}
	return l.Snapshot.EndOffset
}

// SnapshotEntries yields what the latest snapshot holds, as ReadSnapshot does,
// or nothing if there is none.
func (l *Log) SnapshotEntries() iter.Seq2[Entry, error] {
	if l.Snapshot == nil {
		return func(func(Entry, error) bool) {}
	}
	return ReadSnapshotFile(filepath.Join(l.dir, l.Snapshot.FileName()))
}

// ReadSnapshotFile is ReadSnapshot for a file, which its errors name.
func ReadSnapshotFile(path string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		file, err := os.Open(path)
		if err != nil {
			yield(Entry{}, err)
			return
		}
		defer func() { _ = file.Close() }()
		for entry, err := range ReadSnapshot(bufio.NewReader(file)) {
			if err != nil {
				err = fmt.Errorf("%s: %w", path, err)
			}
			if !yield(entry, err) {
				return
			}
		}
	}
}

// Entries yields every entry after the snapshot, each valid until the next.
// Transaction markers are among them, and the last transaction may be open.
//
// A write that a crash left unfinished ends the log quietly. Any other damage,
// and any gap in the offsets, ends it with an error.
func (l *Log) Entries() iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		next := l.start()
		for entry, err := range entriesOf(l.batches) {
			if err == nil && entry.Offset < l.start() && next == l.start() {
				continue
			}
			if err == nil && entry.Offset != next {
				err = fmt.Errorf("%s: %w: offset %d stands where %d belongs", l.dir, ErrCorrupt, entry.Offset, next)
			}
			if !yield(entry, err) || err != nil {
				return
			}
			next++
		}
		// An empty last segment has no entry to reveal a gap before it.
		if n := len(l.segments); n > 0 && l.segments[n-1].baseOffset > next {
			yield(Entry{}, fmt.Errorf("%s: %w: offsets %d to %d are missing", l.dir, ErrCorrupt, next, l.segments[n-1].baseOffset-1))
		}
	}
}

// batches yields those of all segments that reach past the snapshot.
func (l *Log) batches(yield func(Batch, error) bool) {
	for i, s := range l.segments {
		last := i == len(l.segments)-1
		if !last && l.segments[i+1].baseOffset <= l.start() {
			continue
		}
		if !l.readSegment(s, last, yield) {
			return
		}
	}
}

// readSegment reports whether to go on to the next segment.
func (l *Log) readSegment(s segment, last bool, yield func(Batch, error) bool) bool {
	file, err := os.Open(s.path)
	if err != nil {
		yield(Batch{}, err)
		return false
	}
	defer func() { _ = file.Close() }()
	position, next := int64(0), s.baseOffset
	for batch, err := range ReadBatches(bufio.NewReader(file)) {
		if err != nil {
			if last && isTornTail(err, io.NewSectionReader(file, position, maxReadBatchBytes), next) {
				l.TornBytes = s.size - position
			} else {
				yield(Batch{}, fmt.Errorf("%s at byte %d: %w", s.path, position, err))
			}
			return false
		}
		if !yield(batch, nil) {
			return false
		}
		position, next = position+int64(len(batch.Raw)), batch.EndOffset
	}
	return true
}

// isTornTail tells an unfinished last write from damage in the middle of a log,
// which may look the same at first: after damage, an intact batch follows.
func isTornTail(cause error, tail io.Reader, nextOffset int64) bool {
	if !errors.Is(cause, ErrTruncated) && !errors.Is(cause, ErrCorrupt) {
		return false
	}
	data, err := io.ReadAll(tail)
	if err != nil {
		return false
	}
	for at := 1; at+headerBytes <= len(data); at++ {
		// The damaged bytes cannot have held more records than bytes.
		skipped := int64(binary.BigEndian.Uint64(data[at:])) - nextOffset
		if data[at+atMagic] != magic || skipped < 0 || skipped > int64(at) {
			continue
		}
		if _, err := ParseBatch(data[at:]); err == nil {
			return false
		}
	}
	return true
}
