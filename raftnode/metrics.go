package raftnode

import (
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// latencyWindow is the length of each of the two windows behind a recent
// average and maximum, as in Kafka's metrics.
const latencyWindow = 30 * time.Second

// Metrics counts what a node has done since it was opened.
type Metrics struct {
	BytesSent, BytesReceived        uint64
	RequestsSent, ResponsesReceived uint64
	RequestsReceived                uint64
	// EntriesAppended counts entries stored, as leader or as follower.
	EntriesAppended uint64
	// Commit is the time that [Reign.Commit] takes.
	Commit Latency
	// Election is the time from losing one leader to learning of the next.
	Election Latency
	// LogBytes and SnapshotBytes are the present sizes of the two.
	LogBytes, SnapshotBytes int64
}

// Latency sums up the durations of one kind of event.
type Latency struct {
	Count uint64
	Total time.Duration
	// Average and Max cover the last 30 to 60 seconds, and are zero if nothing
	// happened in them.
	Average, Max time.Duration
}

// Metrics returns the node's counters.
func (n *Node) Metrics() Metrics {
	m := &n.meters
	return Metrics{
		BytesSent: m.bytesSent.Load(), BytesReceived: m.bytesReceived.Load(),
		RequestsSent: m.requestsSent.Load(), ResponsesReceived: m.responsesReceived.Load(),
		RequestsReceived: m.requestsReceived.Load(), EntriesAppended: m.appended.Load(),
		Commit: m.commits.read(), Election: m.elections.read(),
		LogBytes: n.store.BytesAfter(0), SnapshotBytes: n.store.Snapshot().Size,
	}
}

type meters struct {
	bytesSent, bytesReceived                          atomic.Uint64
	requestsSent, responsesReceived, requestsReceived atomic.Uint64
	appended                                          atomic.Uint64
	commits, elections                                stopwatch
}

type tally struct {
	count      uint64
	total, max time.Duration
}

func (t tally) plus(other tally) tally {
	return tally{t.count + other.count, t.total + other.total, max(t.max, other.max)}
}

type stopwatch struct {
	mu                     sync.Mutex
	all, current, previous tally
	window                 time.Time // when current began
}

func (s *stopwatch) add(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roll()
	s.all, s.current = s.all.plus(tally{1, d, d}), s.current.plus(tally{1, d, d})
}

func (s *stopwatch) read() Latency {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roll()
	recent := s.current.plus(s.previous)
	return Latency{Count: s.all.count, Total: s.all.total, Average: recent.total / time.Duration(max(recent.count, 1)), Max: recent.max}
}

func (s *stopwatch) roll() {
	switch age := time.Since(s.window); {
	case age >= 2*latencyWindow:
		s.previous, s.current, s.window = tally{}, tally{}, time.Now()
	case age >= latencyWindow:
		s.previous, s.current, s.window = s.current, tally{}, s.window.Add(latencyWindow)
	}
}

type countedConn struct {
	net.Conn
	meters *meters
}

func (c countedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.meters.bytesReceived.Add(uint64(n))
	return n, err
}

func (c countedConn) Write(p []byte) (int, error) {
	n, err := c.Conn.Write(p)
	c.meters.bytesSent.Add(uint64(n))
	return n, err
}
