package views

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/metadata"
)

const (
	trendStep = time.Second
	trendSpan = 15 * time.Minute
)

type trend struct {
	mu      sync.Mutex
	samples []adminapi.Sample
}

// Trend never fails.
func (r *Reader) Trend(context.Context, adminapi.None) (adminapi.Trend, error) {
	r.trend.mu.Lock()
	defer r.trend.mu.Unlock()
	return adminapi.Trend{Now: time.Now().UTC(), Samples: orEmpty(slices.Clone(r.trend.samples))}, nil
}

func (t *trend) record(s *metadata.State, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if gauges := deletion.Measure(s); len(t.samples) == 0 || t.samples[len(t.samples)-1].Gauges != gauges {
		t.samples = append(t.samples, adminapi.Sample{At: now.UTC(), Gauges: gauges})
	}
	for len(t.samples) > 1 && now.Sub(t.samples[1].At) >= trendSpan {
		t.samples = t.samples[1:]
	}
}
