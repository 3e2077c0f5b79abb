package main

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/tests/harness"
)

var errNoHeartbeat = errors.New("no heartbeat was answered")

// sampler collects latencies, in milliseconds, from many goroutines.
type sampler struct {
	mu        sync.Mutex
	latencies []float64
}

func (s *sampler) add(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latencies = append(s.latencies, millis(d))
}

func (s *sampler) take() (latencies []float64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	latencies, s.latencies = s.latencies, nil
	return latencies
}

// fenceCounter finds fencings in the log. Heartbeats would miss them, since the
// next one lifts the fence before it is answered.
type fenceCounter struct {
	victim       atomic.Int32 // the broker that was killed on purpose
	victimFenced atomic.Pointer[time.Time]
	others       atomic.Int64
}

func (f *fenceCounter) see(r simbroker.Record) {
	if r.Type != kraft.TypeBrokerRegistrationChange && r.Type != kraft.TypeRegisterBroker {
		return
	}
	record, _ := r.Decode() // a broker with an image would fault; this one only counts
	switch b := record.(type) {
	case *kraft.BrokerRegistrationChange:
		f.note(b.BrokerID, b.Fenced == kraft.Fence)
	case *kraft.RegisterBroker: // a watcher that fell behind learns of the victim from a snapshot
		f.note(b.BrokerID, b.Fenced && b.BrokerID == f.victim.Load())
	}
}

func (f *fenceCounter) note(broker int32, fenced bool) {
	switch {
	case !fenced:
	case broker == f.victim.Load():
		f.victimFenced.CompareAndSwap(nil, new(time.Now()))
	default:
		f.others.Add(1)
	}
}

// observe records what small requests, and the cluster's stability, suffer
// while work runs. heartbeatGoal is in milliseconds, or nil.
func (c *cluster) observe(ctx context.Context, label string, heartbeatGoal *float64, work func(context.Context) error) error {
	firstEpoch, err := c.leaderEpoch(ctx)
	if err != nil {
		return err
	}
	fenced := c.fences.others.Load()
	c.heartbeats.take()
	creates, err := c.createDuring(ctx, work)
	if err != nil {
		return err
	}
	heartbeats := c.heartbeats.take()
	if len(heartbeats) == 0 {
		return errNoHeartbeat
	}
	lastEpoch, err := c.leaderEpoch(ctx)
	if err != nil {
		return err
	}
	if err := harness.CatchUp(ctx, c.client, c.fleet[0]); err != nil {
		return err
	}
	// A stall delays few requests, since each sender waits. So the worst is shown too.
	c.record(metric{Name: label + ": heartbeat, p99", Unit: "ms", AtMost: heartbeatGoal}, percentile(heartbeats, 0.99))
	c.record(metric{Name: label + ": heartbeat, worst", Unit: "ms"}, slices.Max(heartbeats))
	c.record(metric{Name: label + ": one create, p99", Unit: "ms"}, percentile(creates, 0.99))
	c.record(metric{Name: label + ": one create, worst", Unit: "ms"}, slices.Max(creates))
	c.record(metric{Name: label + ": elections", AtMost: new(0.0)}, float64(lastEpoch-firstEpoch))
	c.record(metric{Name: label + ": brokers wrongly fenced", AtMost: new(0.0)}, float64(c.fences.others.Load()-fenced))
	return nil
}

// createDuring times single creates for as long as work runs.
func (c *cluster) createDuring(ctx context.Context, work func(context.Context) error) ([]float64, error) {
	const pause = 20 * time.Millisecond
	group, ctx := errgroup.WithContext(ctx)
	var creates sampler
	var done atomic.Bool
	group.Go(func() error {
		defer done.Store(true)
		return work(ctx)
	})
	group.Go(func() error {
		for {
			start := time.Now()
			if err := c.write(ctx, c.client); err != nil {
				return err
			}
			creates.add(time.Since(start))
			if err := sleep(ctx, pause); err != nil || done.Load() {
				return err
			}
		}
	})
	err := group.Wait()
	return creates.take(), err
}
