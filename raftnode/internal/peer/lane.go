package peer

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Lane is a connection that is redialled as needed. Hold its lock to use it.
type Lane struct {
	wait.Lock
	peer *Peer
	link *wire.Link
}

// warm makes sure that the lane is connected.
func (ln *Lane) warm() {
	if ln.Take(ln.peer.ctx) == nil {
		defer ln.Release()
		_, _ = ln.Call(wire.NewPoll(), nil) // the next use dials again
	}
}

// Call tries again on a new connection if the old one proves dead, so that a
// peer's restart does not cost an election round. Any request may be repeated.
// The arguments are those of wire.Link.Call.
func (ln *Lane) Call(req *wire.Request, working func()) (wire.Reply, error) {
	for {
		if err := ln.peer.ctx.Err(); err != nil {
			return wire.Reply{}, err
		}
		fresh := ln.link == nil
		if fresh {
			link, err := ln.peer.Dial()
			if err != nil {
				return wire.Reply{}, err
			}
			ln.link = link
		}
		began := time.Now()
		reply, err := ln.link.Call(req, working)
		if err == nil || errors.As(err, new(wire.Refusal)) {
			return reply, err
		}
		ln.link.Close()
		ln.link = nil
		if errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) >= ln.peer.cfg.Limits.Exchange() {
			ln.peer.reset()
			return reply, err
		}
		if fresh {
			return reply, err
		}
	}
}

// callWithin waits for the lane only so long, because requests can come faster than
// those to a silent peer time out.
func (ln *Lane) callWithin(ctx context.Context, limit time.Duration, req *wire.Request, working func()) (wire.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	if err := ln.Take(ctx); err != nil {
		return wire.Reply{}, err
	}
	defer ln.Release()
	return ln.Call(req, working)
}
