package views

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/isr"
)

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

// ISR never fails.
func (r *Reader) ISR(ctx context.Context, _ None) (ISR, error) {
	facts, from := r.facts(ctx)
	if from.LeaderError != "" {
		return ISR{FromLeader: from}, nil
	}
	return ISR{Batching: &facts.ISR}, nil
}

func batchingOf(leader *writer.Leader, now time.Time) Batching {
	b := Batching{Node: leader.NodeID, IntervalMs: leader.ISRReportInterval.Milliseconds(), Counts: leader.ISRStats.Read()}
	early := make(map[isr.Cause]int64)
	for _, cause := range isr.Causes() {
		early[cause] = b.EarlyReleases[cause]
	}
	b.EarlyReleases = early
	if due, holding := leader.ISR.Throttle.Due(); holding {
		b.ReleaseInMs = new(max(0, due.Sub(now).Milliseconds()))
	}
	return b
}
