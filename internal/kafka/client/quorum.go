package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// patience is how long a request waits before the other controllers are asked
// whether one of them has taken over. A frozen leader gives no other sign.
const patience = 100 * time.Millisecond

// Quorum sends requests to whichever controller leads. It is safe for
// concurrent use, and each request in flight has a connection of its own.
type Quorum struct {
	addresses []string
	pool      pool
	leader    atomic.Pointer[leadership]
	searching chan struct{} // held by the one goroutine that probes the controllers

	open context.Context
	shut context.CancelFunc
}

// NewQuorum returns a client of the controllers at addresses. It dials on first use.
func NewQuorum(dialer Dialer, addresses []string) *Quorum {
	q := &Quorum{
		addresses: addresses,
		pool:      pool{dialer: dialer, idle: map[string][]*Conn{}},
		searching: make(chan struct{}, 1),
	}
	q.open, q.shut = context.WithCancel(context.Background())
	return q
}

// Close ends all connections and requests.
func (q *Quorum) Close() {
	q.shut()
	q.pool.close()
}

// Request sends req to the leader, again and again until one answers or ctx
// ends. A request whose answer was lost may thus take effect twice. It
// implements kmsg.Requestor.
func (q *Quorum) Request(ctx context.Context, req kmsg.Request) (resp kmsg.Response, err error) {
	err = q.Do(ctx, func(ctx context.Context, conn *Conn) error {
		if resp, err = conn.Request(ctx, req); err != nil {
			return err
		}
		return LeaderError(resp)
	})
	return resp, err
}

// Forward is Request with req in an Envelope.
func (q *Quorum) Forward(ctx context.Context, req kmsg.Request, from wire.Origin) (resp kmsg.Response, err error) {
	err = q.Do(ctx, func(ctx context.Context, conn *Conn) error {
		resp, err = conn.Forward(ctx, req, from)
		return err
	})
	return resp, err
}

// Do repeats Try for as long as it fails for want of a leader or a connection.
func (q *Quorum) Do(ctx context.Context, use func(context.Context, *Conn) error) error {
	start := time.Now()
	for attempt := 0; ; attempt++ {
		err := q.Try(ctx, use)
		if err == nil || isFinal(err) || ctx.Err() != nil || q.open.Err() != nil {
			return err
		}
		if attempt > 0 && !pause(ctx, start) {
			return fmt.Errorf("%w, after: %w", context.Cause(ctx), err)
		}
	}
}

// Try waits for a leader and calls use once, with a connection to it and a
// context that ends if another controller is seen to lead. use returns
// kerr.NotController, as LeaderError does, if the answer shows a wrong guess.
func (q *Quorum) Try(ctx context.Context, use func(context.Context, *Conn) error) error {
	leader, err := q.find(ctx)
	if err != nil {
		return err
	}
	attempt, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(leader.lasts, func() { cancel(errReplaced) })()
	defer time.AfterFunc(patience, func() { q.watch(attempt, leader) }).Stop()

	err = q.pool.with(attempt, leader.address, use)
	if err != nil && !isFinal(err) && ctx.Err() == nil {
		leader.doubted.Store(true)
	}
	return err
}

// isAnswer reports whether err leaves its connection fit for use.
func isAnswer(err error) bool {
	_, ok := errors.AsType[*kerr.Error](err)
	return ok
}

// isFinal reports whether another attempt would only repeat err.
func isFinal(err error) bool {
	if isAnswer(err) {
		return !errors.Is(err, kerr.NotController)
	}
	return errors.Is(err, wire.ErrUnknownAPI) || errors.Is(err, wire.ErrUnsupportedVersion) ||
		errors.Is(err, wire.ErrTooLong) || errors.Is(err, wire.ErrMalformed)
}

// pause waits a fiftieth of the time since start, so that a failover of any
// length is noticed within about 2%, without spinning through a long one. It
// reports false if ctx ended first.
func pause(ctx context.Context, start time.Time) bool {
	const shortest, longest = 500 * time.Microsecond, 100 * time.Millisecond
	select {
	case <-time.After(min(max(time.Since(start)/50, shortest), longest)):
		return true
	case <-ctx.Done():
		return false
	}
}
