package raftnode

import (
	"context"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/signal"
)

// peers holds a peer for every other member of the latest configuration.
type peers struct {
	node *Node
	// arrived fires when another node connects, which is a reason to retry now.
	arrived signal.Signal

	mu       sync.Mutex
	byID     map[raft.ServerID]*peer
	watchers sync.WaitGroup
}

func newPeers(n *Node) *peers { return &peers{node: n, byID: map[raft.ServerID]*peer{}} }

// track makes sure that every member has a peer.
func (ps *peers) track(members roster) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for _, m := range members {
		id := m.serverID()
		if p, ok := ps.byID[id]; ok {
			p.stored.Store(&m.card)
			p.doomed = false
		} else if id != ps.node.self.serverID() && ps.node.ctx.Err() == nil {
			p := newPeer(ps.node, m.card)
			ps.byID[id] = p
			ps.watchers.Go(p.watch)
		}
	}
}

// prune drops the peers that the last two calls both found to be no members.
// The delay lets a leader tell a node of its own removal, and covers the moment
// between storing a configuration and acting on it.
func (ps *peers) prune(members roster) {
	ps.track(members)
	ps.mu.Lock()
	defer ps.mu.Unlock()
	for id, p := range ps.byID {
		present, _ := members.seat(p.card())
		if !present && p.doomed {
			p.forget()
			delete(ps.byID, id)
		}
		p.doomed = !present
	}
}

func (ps *peers) find(id raft.ServerID) (*peer, bool) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p, ok := ps.byID[id]
	return p, ok
}

// greeted notes what a node that dialled us says about itself.
func (ps *peers) greeted(g *greeting) {
	if p, ok := ps.find(g.From.serverID()); ok {
		p.told.Store(&g.From)
		p.redial.Raise()
	}
	if g.Charter != nil || g.From.ID > ps.node.self.ID {
		ps.arrived.Raise() // only one way between new nodes, or they would wake each other for ever
	}
}

// freshest returns a member's card as the member last gave it.
func (ps *peers) freshest(m member) card {
	if m.serverID() == ps.node.self.serverID() {
		return ps.node.self
	}
	if p, ok := ps.find(m.serverID()); ok {
		if told := p.told.Load(); told != nil {
			return *told
		}
	}
	return m.card
}

// call sends a request on the control lane of a member.
func (ps *peers) call(ctx context.Context, id raft.ServerID, req *request) (reply, error) {
	p, ok := ps.find(id)
	if !ok {
		return reply{}, errNoMember
	}
	// Requests can come faster than those to a silent peer time out.
	ctx, cancel := context.WithTimeout(ctx, ps.node.cfg.patience())
	defer cancel()
	if err := p.control.turn.take(ctx); err != nil {
		return reply{}, err
	}
	defer p.control.turn.release()
	return p.control.call(req, ps.node.cfg.patience())
}

// wait returns when every watcher has ended. The node must have stopped.
func (ps *peers) wait() {
	ps.mu.Lock()
	clear(ps.byID)
	ps.mu.Unlock()
	ps.watchers.Wait()
}
