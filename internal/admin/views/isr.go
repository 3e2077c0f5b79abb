package views

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/isr"
)

// ISR never fails.
func (r *Reader) ISR(ctx context.Context, _ adminapi.None) (adminapi.ISR, error) {
	facts, from := r.facts(ctx)
	if from.LeaderError != "" {
		return adminapi.ISR{FromLeader: from}, nil
	}
	return adminapi.ISR{Batching: &facts.ISR}, nil
}

func (r *Reader) batching(leader *writer.Leader, now time.Time) adminapi.Batching {
	b := adminapi.Batching{Node: r.Rules.NodeID, IntervalMs: r.Rules.ISRReportInterval.Milliseconds(), Counts: r.Rules.ISRStats.Read()}
	early := make(map[isr.Cause]int64)
	for _, cause := range isr.Causes() {
		early[cause] = b.EarlyReleases[cause]
	}
	b.EarlyReleases = early
	if due, holding := leader.Feed.Throttle.Due(); holding {
		b.ReleaseInMs = new(max(0, due.Sub(now).Milliseconds()))
	}
	return b
}
