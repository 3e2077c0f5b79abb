package limits

import (
	"context"
	"slices"
	"time"
)

// While others wait for its memory, a client may keep the node waiting for so long
// in all. Each time that it sends or reads so many bytes, it earns a second of that back.
const (
	clientPatience = 2 * time.Second
	bytesPerSecond = 8 << 20

	// recheckTime is how often a client that is past its time is checked for being in the way.
	recheckTime = 100 * time.Millisecond
)

// Lease is what the current request of one connection holds of a Budget. It is
// not safe for concurrent use.
type Lease struct {
	budget *Budget
	evict  func()

	held []holding
	owed time.Duration // how long the client has kept the node waiting, less what its bytes have earned
}

type holding struct {
	pool  *pool
	bytes int64
}

// NewLease returns an empty lease. evict is called only during a Transfer, which it must make fail.
func (b *Budget) NewLease(evict func()) *Lease { return &Lease{budget: b, evict: evict} }

// TakeFrame waits for room to read a request of a size.
func (l *Lease) TakeFrame(ctx context.Context, class Class, size int) error {
	return l.take(ctx, l.budget.frames[class], int64(size))
}

// TakeWork waits for room to serve a request; see Work.
func (l *Lease) TakeWork(ctx context.Context, class Class, work int64) error {
	return l.take(ctx, l.budget.work[class], work)
}

// TakeReply waits for room for a reply that the size of its request does not account for.
func (l *Lease) TakeReply(ctx context.Context, bytes int) error {
	return l.take(ctx, l.budget.replies, int64(bytes))
}

// TakePage waits for room for the reply to an operator's query. Kafka's clients do not hold that up.
func (l *Lease) TakePage(ctx context.Context) error { return l.take(ctx, l.budget.pages, pageBytes) }

func (l *Lease) take(ctx context.Context, from *pool, bytes int64) error {
	if slices.ContainsFunc(l.held, func(h holding) bool { return h.pool == from }) {
		return nil // to wait for a pool while holding part of it could be for ever
	}
	bytes, err := from.take(ctx, bytes)
	if err == nil {
		l.held = append(l.held, holding{from, bytes})
	}
	return err
}

// Release gives everything back, and leaves the lease ready for the next request.
func (l *Lease) Release() {
	for _, h := range l.held {
		h.pool.giveBack(h.bytes)
	}
	l.held, l.owed = l.held[:0], 0
}

// Transfer runs one read from the client or one write to it. A client that is too
// slow is evicted, but only if another request waits for what it holds.
func (l *Lease) Transfer(move func([]byte) (int, error), data []byte) (int, error) {
	if len(l.held) == 0 {
		return move(data)
	}
	start, moved, ended := time.Now(), make(chan struct{}), make(chan struct{})
	overdue := time.AfterFunc(max(clientPatience-l.owed, 0), func() {
		defer close(ended)
		l.evictOnceInTheWay(moved)
	})
	n, err := move(data)
	if !overdue.Stop() {
		close(moved)
		<-ended
	}
	l.owed = max(l.owed+time.Since(start)-earnedBy(n), 0)
	return n, err
}

func earnedBy(bytes int) time.Duration { return time.Duration(bytes) * time.Second / bytesPerSecond }

func (l *Lease) evictOnceInTheWay(moved <-chan struct{}) {
	for !slices.ContainsFunc(l.held, func(h holding) bool { return h.pool.waiting.Load() > 0 }) {
		select {
		case <-time.After(recheckTime):
		case <-moved:
			return
		}
	}
	l.evict()
}
