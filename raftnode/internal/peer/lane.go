package peer

import (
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
		_, _ = ln.Call(wire.NewPoll(), ln.peer.cfg.Limits.Exchange()) // the next use dials again
	}
}

// Call tries again on a new connection if the old one proves dead, so that a
// peer's restart does not cost an election round. Any request may be repeated.
func (ln *Lane) Call(req *wire.Request, limit time.Duration) (wire.Reply, error) {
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
		reply, err := ln.link.Call(req, limit)
		if err == nil || errors.As(err, new(wire.Refusal)) {
			return reply, err
		}
		ln.link.Close()
		ln.link = nil
		if errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) >= limit {
			ln.peer.reset()
			return reply, err
		}
		if fresh {
			return reply, err
		}
	}
}
