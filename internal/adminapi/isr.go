package adminapi

import "github.com/controllerd/controllerd/isr"

// ISR shows how the leader batches ISR changes for brokers.
type ISR struct {
	// Batching is nil if the leader could not be asked.
	Batching *Batching `json:"batching"`
	FromLeader
}

// Batching counts from when the leader's process started.
type Batching struct {
	Node       int32 `json:"node"`
	IntervalMs int64 `json:"interval_ms"`
	isr.Counts
	// ReleaseInMs is nil unless changes are held.
	ReleaseInMs *int64 `json:"release_in_ms"`
}
