package peer

import (
	"errors"
	"sync"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

var errNotConnected = errors.New("the peer is not connected")

// heartbeats is the sending side of the connection that watches a peer.
type heartbeats struct {
	sending sync.Mutex

	mu         sync.Mutex
	link       *wire.Link // nil while there is none
	unanswered int
	since      time.Time // of the last reply, or of the first request after it
}

func (h *heartbeats) attach(link *wire.Link) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.link, h.unanswered = link, 0
}

// next counts a heartbeat, and returns its link and for how long replies have been overdue.
func (h *heartbeats) next() (*wire.Link, time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.unanswered == 0 {
		h.since = time.Now()
	}
	h.unanswered++
	return h.link, time.Since(h.since)
}

func (h *heartbeats) answered() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.unanswered, h.since = max(h.unanswered-1, 0), time.Now()
}

// Connected reports whether the connection that watches the peer is open.
func (p *Peer) Connected() bool {
	p.heartbeats.mu.Lock()
	defer p.heartbeats.mu.Unlock()
	return p.heartbeats.link != nil
}

// Heartbeat sends a request without waiting for earlier ones to be answered, so that
// heartbeats keep their rhythm on a slow link. The reply goes to Config.OnHeartbeatReply.
func (p *Peer) Heartbeat(req *wire.Request) error {
	link, silence := p.heartbeats.next()
	if link == nil {
		return errNotConnected
	}
	if silence > p.cfg.Limits.Exchange() {
		p.reset()
		return errNotConnected
	}
	p.heartbeats.sending.Lock()
	defer p.heartbeats.sending.Unlock()
	return link.Post(req)
}

// receiveHeartbeatReplies returns when the connection ends.
func (p *Peer) receiveHeartbeatReplies(link *wire.Link) {
	for {
		reply, err := link.NextReply()
		if err != nil && !errors.As(err, new(wire.Refusal)) {
			return
		}
		p.heartbeats.answered()
		if reply.Append != nil {
			p.cfg.OnHeartbeatReply(p.Member().ServerID(), reply.Health)
		}
	}
}
