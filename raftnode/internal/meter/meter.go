// Package meter counts what a node does.
package meter

import (
	"sync"
	"sync/atomic"
	"time"
)

// window is the length of each of the two windows behind a recent average and
// maximum, as in Kafka's metrics.
const window = 30 * time.Second

// Traffic counts what passes between a node and its peers.
type Traffic struct {
	BytesSent, BytesReceived                          atomic.Uint64
	RequestsSent, ResponsesReceived, RequestsReceived atomic.Uint64
}

// Latency is raftnode.Latency, which documents it.
type Latency struct {
	Count        uint64
	Total        time.Duration
	Average, Max time.Duration
}

type tally struct {
	count      uint64
	total, max time.Duration
}

func (t tally) plus(other tally) tally {
	return tally{t.count + other.count, t.total + other.total, max(t.max, other.max)}
}

// Stopwatch sums up the durations of one kind of event. The zero value is ready.
type Stopwatch struct {
	mu                     sync.Mutex
	all, current, previous tally
	began                  time.Time // the current window
}

// Add counts one event.
func (s *Stopwatch) Add(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roll()
	event := tally{count: 1, total: d, max: d}
	s.all = s.all.plus(event)
	s.current = s.current.plus(event)
}

// Read returns the sums.
func (s *Stopwatch) Read() Latency {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roll()
	recent := s.current.plus(s.previous)
	average := recent.total / time.Duration(max(recent.count, 1))
	return Latency{Count: s.all.count, Total: s.all.total, Average: average, Max: recent.max}
}

func (s *Stopwatch) roll() {
	switch age := time.Since(s.began); {
	case age >= 2*window:
		s.previous, s.current, s.began = tally{}, tally{}, time.Now()
	case age >= window:
		s.previous, s.current, s.began = s.current, tally{}, s.began.Add(window)
	}
}
