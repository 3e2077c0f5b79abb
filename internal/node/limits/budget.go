// Package limits keeps a node within its memory and its file handles, whatever
// its clients do. It imports nothing of ours.
package limits

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Class says whose part of the budget a request draws on. No class waits for another.
type Class int

// The classes.
const (
	SmallRequest   Class = iota // a client's
	LargeRequest                // a client's
	ClusterRequest              // a broker's own, or an operator command
	classes
)

// A request is not counted, and so never waits, while its frame and its Work are
// within these. Heartbeats, Fetch and a peer's greeting are far smaller.
const (
	FreeRequestBytes = 1 << 10
	FreeWork         = 32 << 10
)

// These part the two classes of clients' requests.
const (
	SmallRequestBytes = 64 << 10
	SmallWork         = 2 << 20
)

// pageBytes is what the reply to an operator's query is taken to need.
const pageBytes = 1 << 20

// Work is about how much memory a request takes while it is decoded, decided and
// answered, given its size and the number of its entries.
func Work(size, entries int) int64 { return max(24*int64(size), 400*int64(entries)) }

// Budget is the memory for requests and replies. It is safe for concurrent use.
//
// A request takes from up to three pools, always in the same order, so no two can
// wait for each other: for its frame, for the work on it, and for its reply. A client
// that is still sending thus holds only the size of its frame.
type Budget struct {
	frames, work   [classes]*pool
	replies, pages *pool
}

// NewBudget returns a budget of which nothing is taken.
func NewBudget() *Budget {
	return &Budget{
		frames:  [classes]*pool{SmallRequest: newPool(8 << 20), LargeRequest: newPool(32 << 20), ClusterRequest: newPool(16 << 20)},
		work:    [classes]*pool{SmallRequest: newPool(32 << 20), LargeRequest: newPool(96 << 20), ClusterRequest: newPool(40 << 20)},
		replies: newPool(32 << 20),
		pages:   newPool(32 * pageBytes),
	}
}

// Usage returns the bytes that are taken, and how many requests wait for some.
func (b *Budget) Usage() (bytes, waiting int64) {
	add := func(p *pool) { bytes, waiting = bytes+p.taken.Load(), waiting+p.waiting.Load() }
	for class := range classes {
		add(b.frames[class])
		add(b.work[class])
	}
	add(b.replies)
	add(b.pages)
	return bytes, waiting
}

// pool hands out bytes, first come first served.
type pool struct {
	size           int64
	free           *semaphore.Weighted
	taken, waiting atomic.Int64
}

func newPool(size int64) *pool { return &pool{size: size, free: semaphore.NewWeighted(size)} }

// take returns how many bytes to give back. Who needs more than the pool has gets all of it.
func (p *pool) take(ctx context.Context, bytes int64) (int64, error) {
	bytes = min(bytes, p.size)
	if !p.free.TryAcquire(bytes) {
		p.waiting.Add(1)
		defer p.waiting.Add(-1)
		if err := p.free.Acquire(ctx, bytes); err != nil {
			return 0, err
		}
	}
	p.taken.Add(bytes)
	return bytes, nil
}

func (p *pool) giveBack(bytes int64) {
	p.taken.Add(-bytes)
	p.free.Release(bytes)
}
