package wait

import (
	"context"
	"sync"
	"time"
)

const (
	// tick is how often a running process reads its clock.
	tick = 100 * time.Millisecond
	// longestGap is the most that may pass between two readings in a process that runs.
	longestGap = 4 * tick
)

// Clock counts only the time in which the process ran. Whatever is blamed for
// being slow is timed by it, so that a stopped process or a paused machine is held
// against nobody.
type Clock struct {
	wall func() time.Time

	mu      sync.Mutex
	last    time.Time
	elapsed time.Duration
}

// NewClock returns a clock that follows wall, which is time.Now outside tests,
// until ctx ends.
func NewClock(ctx context.Context, wall func() time.Time) *Clock {
	c := &Clock{wall: wall, last: wall()}
	go func() {
		for Pause(ctx, tick, nil) {
			c.Now()
		}
	}()
	return c
}

// Now returns for how long the process has run since the clock was made.
func (c *Clock) Now() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.wall()
	gap := now.Sub(c.last)
	if gap > longestGap {
		gap = 0
	}
	c.last = now
	c.elapsed += gap
	return c.elapsed
}

// Since returns for how long the process has run since a reading.
func (c *Clock) Since(reading time.Duration) time.Duration { return c.Now() - reading }
