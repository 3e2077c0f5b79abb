// Package feed is Kafka's metadata log, as brokers fetch it.
//
// Every node keeps the recent committed entries in our compact form. Only the
// leader turns them into Kafka's batches, when a broker asks, and once for all
// brokers. A broker that is further behind gets a Kafka snapshot.
//
// What a Fetch is answered with is decided here, with no socket or clock, for both
// the controller listener and the simulation.
package feed

import (
	"slices"
	"sort"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Segment is one committed entry that has records for brokers.
type Segment struct {
	metadata.Part
	Epoch int32
	Time  int64 // Unix ms
}

func (s *Segment) size() int {
	const overhead = 96 // the Segment itself, and the rest of the entry that it points into
	return len(s.Data) + overhead
}

// Log is the tail of the metadata log. A Log is immutable, but only the latest
// of a line of them may be extended.
type Log struct {
	segments   []Segment
	start, end metadata.Offset
	bytes      int
}

// Start returns the first offset that the log still has.
func (l Log) Start() metadata.Offset { return l.start }

// Segments returns the log's contents. The slice is shared.
func (l Log) Segments() []Segment { return l.segments }

// With returns the log extended by a segment. One that does not follow on, as
// after an import, starts the log afresh.
func (l Log) With(s Segment) Log {
	if s.Start != l.end {
		l = Log{start: s.Start}
	}
	l.end = s.End
	if s.End > s.Start {
		l.segments, l.bytes = append(l.segments, s), l.bytes+s.size()
	}
	return l
}

// Trim returns the log less its oldest segments, if it exceeds a size, but keeps
// all from an offset on. It trims well below the size, so that the copying is rare.
func (l Log) Trim(size int, keep metadata.Offset) Log {
	if l.bytes <= size {
		return l
	}
	return l.dropWhile(func(s *Segment, bytes int) bool { return bytes > size-size/4 && s.End <= keep && s.End < l.end })
}

// dropWhile drops the oldest segment for as long as drop, given the log's size, says so.
func (l Log) dropWhile(drop func(s *Segment, bytes int) bool) Log {
	kept := l.segments
	for len(kept) > 0 && drop(&kept[0], l.bytes) {
		l.start, l.bytes = kept[0].End, l.bytes-kept[0].size()
		kept = kept[1:]
	}
	if len(kept) < len(l.segments) {
		l.segments = slices.Clone(kept)
	}
	return l
}

// Since returns the first offset written at or after a time in Unix ms. If the
// log does not reach back to that time, it also returns the time that it does.
func (l Log) Since(time int64) (metadata.Offset, int64) {
	switch i := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].Time >= time }); i {
	case len(l.segments):
		return l.end, time
	case 0:
		return l.start, l.segments[0].Time
	default:
		return l.segments[i].Start, time
	}
}

// from returns the segments that hold an offset and all that follow it.
func (l Log) from(offset metadata.Offset) []Segment {
	return l.segments[sort.Search(len(l.segments), func(i int) bool { return l.segments[i].End > offset }):]
}
