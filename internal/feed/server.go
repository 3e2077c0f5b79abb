package feed

import (
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/brokers"
	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/isr"
)

// readerPatience is how long after its last Fetch the log is kept for a broker.
const readerPatience = 30 * time.Second

// Server is one leadership's side of the log. It is safe for concurrent use.
type Server struct {
	ClusterID string
	Began     time.Time // the leadership
	Throttle  *isr.Throttle
	Sessions  *brokers.Sessions
	// MaxRetention bounds the bytes of log that are kept for brokers.
	MaxRetention int
	Snapshots    Snapshots
	Readers      Readers

	encoder   Encoder
	committed atomic.Pointer[committed]
	released  signal.Signal
	seenByAny atomic.Int64
}

// committed is a state, and the log that led to it.
type committed struct {
	state *metadata.State
	log   Log
	// trimmed ends where log starts. It is what brokers were still reading when
	// the log lost it. To send them to a snapshot would cost them far more, and a
	// broker that loads one keeps the replicas that have moved away from it.
	trimmed Log
}

// Publish takes note of each commit, before the throttle releases it.
func (s *Server) Publish(state *metadata.State, log Log, now time.Time) {
	next := &committed{state: state, log: log}
	if last := s.committed.Load(); last == nil {
		s.noteSeenByAny(state.End)
	} else if log.start > last.log.start || last.trimmed.bytes > 0 {
		next.trimmed = s.keepForReaders(last, log, now)
	}
	s.committed.Store(next)
}

func (s *Server) keepForReaders(last *committed, log Log, now time.Time) Log {
	trimmed := last.trimmed
	for _, segment := range last.log.segments {
		if segment.End > log.start {
			break
		}
		trimmed = trimmed.With(segment)
	}
	if trimmed.end != log.start {
		return Log{}
	}
	slowest := s.Readers.slowest(trimmed.start, now.Add(-readerPatience))
	return trimmed.dropWhile(func(segment *Segment, bytes int) bool {
		return segment.End <= slowest || bytes+log.bytes > s.MaxRetention
	})
}

// logAt returns the log that a broker at an offset reads next.
func (c *committed) logAt(offset metadata.Offset) Log {
	if offset < c.log.start && c.trimmed.bytes > 0 {
		return c.trimmed
	}
	return c.log
}

// Released returns a channel that is closed when brokers may have more to read.
func (s *Server) Released() <-chan struct{} { return s.released.Next() }

// Wake closes that channel.
func (s *Server) Wake() { s.released.Raise() }
