package raftnode

import (
	"time"
)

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
	t := &n.traffic
	return Metrics{
		BytesSent: t.BytesSent.Load(), BytesReceived: t.BytesReceived.Load(),
		RequestsSent: t.RequestsSent.Load(), ResponsesReceived: t.ResponsesReceived.Load(),
		RequestsReceived: t.RequestsReceived.Load(), EntriesAppended: n.appended.Load(),
		Commit: Latency(n.commits.Read()), Election: Latency(n.view.Elections.Read()),
		LogBytes: n.store.BytesAfter(0), SnapshotBytes: n.store.Snapshot().Size,
	}
}
