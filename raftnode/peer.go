package raftnode

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/internal/signal"
)

var errNoMember = errors.New("the node is not a member")

// peer is another member, and three standing connections to it: one that stays
// idle to notice its death, and two lanes. They are dialled ahead of need, since
// a handshake can take longer than an election may.
type peer struct {
	node   *Node
	ctx    context.Context
	forget context.CancelFunc
	doomed bool // guarded by peers.mu

	stored atomic.Pointer[card] // from the configuration
	told   atomic.Pointer[card] // from its last greeting, if any
	up     atomic.Bool          // it has answered since it was last found dead
	redial signal.Signal        // it has shown a sign of life

	control lane // heartbeats, votes and polls, which must not wait behind entries
	entries lane

	mu      sync.Mutex
	session context.Context // every link ends with it
	hangUp  context.CancelFunc
}

func newPeer(n *Node, stored card) *peer {
	p := &peer{node: n}
	p.ctx, p.forget = context.WithCancel(n.ctx)
	p.session, p.hangUp = context.WithCancel(p.ctx)
	p.stored.Store(&stored)
	p.control = lane{peer: p, turn: newTurn()}
	p.entries = lane{peer: p, turn: newTurn()}
	return p
}

func (p *peer) card() card { return *p.stored.Load() }

// addresses lists where to look for the peer, best first.
func (p *peer) addresses() []string {
	var addresses []string
	for _, founder := range p.node.cfg.Founders {
		if founder.ID == p.card().ID {
			addresses = append(addresses, founder.Address)
		}
	}
	if told := p.told.Load(); told != nil {
		addresses = append(addresses, told.Address)
	} else {
		addresses = append(addresses, p.card().Address)
	}
	return slices.Compact(addresses)
}

// dial tries each address, and returns the first one's error if all fail.
func (p *peer) dial() (_ *link, first error) {
	p.mu.Lock()
	session := p.session
	p.mu.Unlock()
	for _, address := range p.addresses() {
		l, g, err := p.node.dial(session, address, p.card().ID, p.card().Disk)
		if err == nil {
			p.told.Store(&g.From)
			return l, nil
		}
		if first == nil {
			first = err
		}
	}
	return nil, first
}

// reset closes every connection. When one has gone silent the others have too,
// and TCP would take minutes to say so.
func (p *peer) reset() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hangUp()
	p.session, p.hangUp = context.WithCancel(p.ctx)
}

// watch holds the idle connection. When that ends and the peer then refuses a
// new one, its process is gone, and there is no need to wait for a timeout.
func (p *peer) watch() {
	log := p.node.log.With("peer", p.card().ID)
	var reported bool
	for delay := time.Duration(0); p.ctx.Err() == nil; delay = min(2*delay+time.Millisecond, p.node.cfg.Timeout) {
		redial, began := p.redial.Next(), time.Now()
		l, err := p.dial()
		switch {
		case err == nil:
			if reported {
				log.Info("reached a peer again")
			}
			reported = false
			if p.hold(l); time.Since(began) > delay {
				delay = 0
			}
		case provesDeath(err) && p.up.Swap(false):
			p.node.view.bury(p.card().serverID())
		case !reported && delay >= p.node.cfg.Timeout && p.ctx.Err() == nil:
			reported = true
			log.Warn("cannot reach a peer", "address", p.addresses()[0], "error", err)
		}
		pause(p.ctx, delay, redial)
	}
}

func provesDeath(dialError error) bool {
	return errors.Is(dialError, syscall.ECONNREFUSED) || errors.Is(dialError, errStopped) || errors.Is(dialError, errOtherDisk)
}

// hold warms the lanes and waits for the idle connection to end.
func (p *peer) hold(l *link) {
	defer l.close()
	p.up.Store(true)
	p.redial.Raise()
	if t := p.node.view.tenure(); t != nil {
		t.welcome(p)
	}
	go p.control.warm()
	go p.entries.warm()
	l.allow(0)
	_, _ = l.reader.ReadByte() // nothing is ever sent
	p.reset()
}

// lane is a connection that is redialled as needed. Hold its turn to use it.
type lane struct {
	peer *peer
	turn turn
	link *link
}

// warm makes sure that the lane is connected.
func (ln *lane) warm() {
	if ln.turn.take(ln.peer.ctx) == nil {
		defer ln.turn.release()
		_, _ = ln.call(&request{Poll: &struct{}{}}, ln.peer.node.cfg.patience()) // the next use dials again
	}
}

// call tries again on a new connection if the old one proves dead, so that a
// peer's restart does not cost an election round. Any request may be repeated.
func (ln *lane) call(req *request, limit time.Duration) (answer reply, err error) {
	for fresh := false; !fresh; {
		if err := ln.peer.ctx.Err(); err != nil {
			return reply{}, err
		}
		if fresh = ln.link == nil; fresh {
			if ln.link, err = ln.peer.dial(); err != nil {
				return reply{}, err
			}
		}
		began := time.Now()
		answer, err = ln.link.call(req, limit)
		if err == nil || errors.As(err, new(remoteError)) {
			break
		}
		ln.link.close()
		ln.link = nil
		if errors.Is(err, os.ErrDeadlineExceeded) || time.Since(began) >= limit {
			ln.peer.reset()
			break
		}
	}
	return answer, err
}
