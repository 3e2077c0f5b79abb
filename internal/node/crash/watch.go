package crash

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

const (
	dialTimeout = 2 * time.Second
	// The pause between attempts to reach a listener doubles up to maxPause.
	maxPause = 30 * time.Second
)

// watch is one node's watch on one process of a broker.
type watch struct {
	*Detector
	registration
	host      netip.Addr
	listeners []kraft.Endpoint

	reached  netip.AddrPort // the listener that was last held
	closedAt time.Time      // when its host last ended a connection in an orderly way
}

func (w *watch) run(ctx context.Context) {
	var reported bool
	for pause := time.Duration(0); sleep(ctx, pause); pause = min(2*pause+time.Millisecond, maxPause) {
		conn, err := w.dial(ctx)
		switch {
		case err == nil:
			began := time.Now()
			w.hold(ctx, conn)
			if time.Since(began) > pause {
				pause = 0 // a listener that closes every connection at once is left in peace
			}
		case errors.Is(err, syscall.ECONNREFUSED) && w.justClosed():
			w.suspect(ctx, w.closedAt)
			w.closedAt = time.Time{}
		case pause == maxPause && !reported && ctx.Err() == nil:
			reported = true
			w.Log.Info("a crash of this broker would be found only when its session ends", "broker", w.id, "host", w.host, "reason", err)
		}
	}
}

func (w *watch) justClosed() bool { return time.Since(w.closedAt) < coincidence }

// dial connects to the first listener that accepts, or again to the one that has just closed.
func (w *watch) dial(ctx context.Context) (conn net.Conn, err error) {
	connect := func(address netip.AddrPort) (net.Conn, error) {
		return (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address.String())
	}
	if w.justClosed() {
		return connect(w.reached)
	}
	err = errors.New("it advertises no listener at the address that its heartbeats come from")
	for _, l := range w.listeners {
		if !slices.Contains(resolve(ctx, l.Host), w.host) {
			continue
		}
		address := netip.AddrPortFrom(w.host, l.Port)
		conn, err = connect(address)
		if err == nil {
			w.reached = address
			break
		}
	}
	return conn, err
}

// hold waits for a connection to end. It sends nothing, so it needs no credentials,
// and a process that dies has no unread bytes for which its kernel would reset it.
func (w *watch) hold(ctx context.Context, conn net.Conn) {
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	w.watched.Add(1)
	defer w.watched.Add(-1)
	if _, err := conn.Read(make([]byte, 1)); errors.Is(err, io.EOF) {
		w.closedAt = time.Now()
	}
}
