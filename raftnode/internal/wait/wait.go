// Package wait holds the ways in which raftnode's parts wait, and the limits on them.
package wait

import (
	"context"
	"time"
)

// Limits are a node's timeouts.
type Limits struct {
	// Timeout scales every timer. DESIGN.md calls it T.
	Timeout time.Duration
	// Disk is how long one write may take before the disk counts as hung.
	Disk time.Duration
}

// Silence is how long a node may go unheard before it counts as gone.
func (l Limits) Silence() time.Duration { return l.Timeout * 3 / 2 }

// Exchange bounds a dial, or an exchange that does not wait for a disk.
func (l Limits) Exchange() time.Duration { return max(8*l.Timeout, 2*time.Second) }

// DiskExchange bounds an exchange that waits for the peer's disk.
func (l Limits) DiskExchange() time.Duration { return l.Disk + l.Exchange() }

// Pause waits for d or for wake, and reports whether ctx is still alive.
func Pause(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// For runs wait, and gives up on it when ctx ends. The library's futures take no
// context, and some are never answered after a shutdown:
// https://github.com/hashicorp/raft/issues/498
func For(ctx context.Context, wait func() error) error {
	done := make(chan error, 1)
	go func() { done <- wait() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Within returns a context that ends with either parent.
func Within(a, b context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(a)
	stop := context.AfterFunc(b, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
