package simbroker

import (
	"context"
	"fmt"
	"sync"
)

// Phase is how far a broker is in its life.
type Phase string

// The phases, in order.
const (
	Starting Phase = "starting" // registering, or catching up with WantFence set
	Running  Phase = "running"
	Stopping Phase = "stopping" // in controlled shutdown
	Stopped  Phase = "stopped"
)

// Status is what a broker knows of itself. Offsets are those of the last record
// covered, as in a heartbeat; they, Epoch and LeaderID are -1 until known.
type Status struct {
	Phase        Phase
	Epoch        int64 // of its registration
	Fenced       bool  // by the latest heartbeat's answer
	Applied      int64
	Acknowledged int64 // in an answered heartbeat without WantFence
	Snapshots    int   // how many it has loaded
	LeaderID     int32
	LeaderEpoch  int32

	// The outcomes of the latest requests, which the broker keeps repeating. An
	// error code is its kerr value.
	FetchErr, HeartbeatErr error
	// Fault is what the controller did to make the broker stop.
	Fault error
}

// board holds a Status, and wakes those who wait for it to change.
type board struct {
	mu      sync.Mutex
	status  Status
	changed chan struct{} // nil while nobody waits
}

func (b *board) get() Status {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.status
}

func (b *board) update(change func(*Status)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change(&b.status)
	if b.changed != nil {
		close(b.changed)
		b.changed = nil
	}
}

func (b *board) watch() (Status, <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.changed == nil {
		b.changed = make(chan struct{})
	}
	return b.status, b.changed
}

// Status returns the broker's present status.
func (b *Broker) Status() Status { return b.board.get() }

// Await waits until holds, which runs after every change of the status or the
// image, and may call View. A fault ends the wait.
func (b *Broker) Await(ctx context.Context, holds func(Status) bool) error {
	for {
		status, changed := b.board.watch()
		if holds(status) {
			return nil
		}
		if status.Fault != nil {
			return fmt.Errorf("broker %d: %w", b.ID(), status.Fault)
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return fmt.Errorf("broker %d: %w; its status is %+v", b.ID(), context.Cause(ctx), status)
		}
	}
}

// AwaitReady waits until the broker is unfenced, in its own image too.
func (b *Broker) AwaitReady(ctx context.Context) error {
	return b.Await(ctx, func(s Status) bool { return s.Phase == Running && !s.Fenced && b.seesUnfenced(b) })
}

func (b *Broker) seesUnfenced(other *Broker) (sees bool) {
	epoch := other.Status().Epoch
	b.View(func(image *Image) {
		sees = b.config.Light || image.Active(other.ID()) && image.Brokers[other.ID()].BrokerEpoch == epoch
	})
	return sees
}
