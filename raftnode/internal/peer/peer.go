package peer

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Peer is another member, and three standing connections to it: one that notices its
// death and carries heartbeats, and two lanes. They are dialled ahead of need, since
// a handshake can take longer than an election may.
type Peer struct {
	// Control carries polls and pre-votes, which are answered at once.
	Control Lane
	// Entries carries whatever waits for the peer's disk: entries, votes and handing over.
	Entries Lane

	heartbeats heartbeats

	cfg    *Config
	ctx    context.Context // ends when the peer is no member any more
	forget context.CancelFunc

	stored atomic.Pointer[roster.Member] // from the configuration
	told   atomic.Pointer[roster.Member] // from its last greeting, if any
	up     atomic.Bool
	alive  signal.Signal

	mu      sync.Mutex
	session context.Context // every link ends with it
	hangUp  context.CancelFunc
}

func newPeer(ctx context.Context, cfg *Config, stored roster.Member) *Peer {
	p := &Peer{cfg: cfg}
	p.ctx, p.forget = context.WithCancel(ctx)
	p.session, p.hangUp = context.WithCancel(p.ctx)
	p.stored.Store(&stored)
	p.Control = Lane{Lock: wait.NewLock(), peer: p}
	p.Entries = Lane{Lock: wait.NewLock(), peer: p}
	return p
}

// Member returns the peer as the configuration has it.
func (p *Peer) Member() roster.Member { return *p.stored.Load() }

// Up reports whether the peer has answered since it was last found dead.
func (p *Peer) Up() bool { return p.up.Load() }

// Forgotten reports whether the peer is no member any more.
func (p *Peer) Forgotten() bool { return p.ctx.Err() != nil }

// SignOfLife returns a channel that is closed when the peer next connects.
func (p *Peer) SignOfLife() <-chan struct{} { return p.alive.Next() }

// Addresses lists where to look for the peer, best first.
func (p *Peer) Addresses() []string {
	var addresses []string
	for _, founder := range p.cfg.Founders {
		if founder.ID == p.Member().ID {
			addresses = append(addresses, founder.Address)
		}
	}
	if told := p.told.Load(); told != nil {
		addresses = append(addresses, told.Address)
	} else {
		addresses = append(addresses, p.Member().Address)
	}
	return slices.Compact(addresses)
}

// Dial tries each address, and returns the first one's error if all fail.
func (p *Peer) Dial() (_ *wire.Link, first error) {
	p.mu.Lock()
	session := p.session
	p.mu.Unlock()
	m := p.Member()
	for _, address := range p.Addresses() {
		link, greeting, err := p.cfg.Greeter.Dial(session, roster.Contact{ID: m.ID, Address: address}, m.Disk)
		if err == nil {
			p.told.Store(&greeting.From)
			return link, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// reset closes every connection. When one has gone silent the others have too,
// and TCP would take minutes to say so.
func (p *Peer) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hangUp()
	p.session, p.hangUp = context.WithCancel(p.ctx)
}

// watch holds the first connection. When that ends and the peer then refuses a
// new one, its process is gone, and there is no need to wait for a timeout.
func (p *Peer) watch() {
	log, longest := p.cfg.Log.With("peer", p.Member().ID), p.cfg.Limits.Timeout
	var reported bool
	for delay := time.Duration(0); p.ctx.Err() == nil; delay = min(2*delay+time.Millisecond, longest) {
		alive, began := p.alive.Next(), time.Now()
		link, err := p.Dial()
		switch {
		case err == nil:
			if reported {
				log.Info("reached a peer again")
			}
			reported = false
			p.hold(link)
			if time.Since(began) > delay {
				delay = 0
			}
		case provesDeath(err) && p.up.Load():
			p.up.Store(false)
			p.cfg.OnDeath(p.Member().ServerID())
		case !reported && delay >= longest && p.ctx.Err() == nil:
			reported = true
			log.Warn("cannot reach a peer", "address", p.Addresses()[0], "error", err)
		}
		wait.Pause(p.ctx, delay, alive)
	}
}

func provesDeath(dialError error) bool {
	return errors.Is(dialError, syscall.ECONNREFUSED) || errors.Is(dialError, wire.ErrStopped) || errors.Is(dialError, wire.ErrOtherDisk)
}

// hold warms the lanes and waits for the first connection to end.
func (p *Peer) hold(link *wire.Link) {
	defer link.Close()
	p.heartbeats.attach(link)
	p.up.Store(true)
	p.alive.Raise()
	p.cfg.OnConnect(p.Member().ServerID())
	go p.Control.warm()
	go p.Entries.warm()
	p.receiveHeartbeatReplies(link)
	p.heartbeats.attach(nil)
	p.reset()
}
