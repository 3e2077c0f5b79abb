package peer

import (
	"context"
	"errors"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// ErrNoMember reports a node that is not in the set.
var ErrNoMember = errors.New("the node is not a member")

// Config is what a Set needs.
type Config struct {
	Self roster.Member
	// Founders have addresses that override the stored ones.
	Founders roster.Contacts
	Greeter  *Greeter
	Limits   wait.Limits
	Log      hclog.Logger
	// OnConnect and OnDeath are told when a peer has answered, and when its process
	// has proved to be gone.
	OnConnect, OnDeath func(raft.ServerID)
	// OnHeartbeatReply is told when a peer has accepted a heartbeat.
	OnHeartbeatReply func(raft.ServerID, wire.Health)
}

// Set holds a peer for every other member of the latest configuration.
type Set struct {
	cfg     Config
	ctx     context.Context
	arrived signal.Signal

	mu       sync.Mutex
	byID     map[raft.ServerID]*Peer
	leaving  map[raft.ServerID]bool // the last Prune found them to be no members
	watchers sync.WaitGroup
}

// NewSet returns an empty set, whose connections end with ctx.
func NewSet(ctx context.Context, cfg Config) *Set {
	return &Set{cfg: cfg, ctx: ctx, byID: map[raft.ServerID]*Peer{}, leaving: map[raft.ServerID]bool{}}
}

// Track makes sure that every member has a peer.
func (s *Set) Track(members roster.Roster) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range members {
		id := m.ServerID()
		if p, ok := s.byID[id]; ok {
			p.stored.Store(&m)
			delete(s.leaving, id)
		} else if id != s.cfg.Self.ServerID() && s.ctx.Err() == nil {
			p := newPeer(s.ctx, &s.cfg, m)
			s.byID[id] = p
			s.watchers.Go(p.watch)
		}
	}
}

// Prune drops the peers that the last two calls both found to be no members.
// The delay lets a leader tell a node of its own removal, and covers the moment
// between storing a configuration and acting on it.
func (s *Set) Prune(members roster.Roster) {
	s.Track(members)
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, p := range s.byID {
		switch {
		case members.Has(p.Member()):
		case s.leaving[id]:
			p.forget()
			delete(s.byID, id)
			delete(s.leaving, id)
		default:
			s.leaving[id] = true
		}
	}
}

// Find returns the peer of a member.
func (s *Set) Find(id raft.ServerID) (*Peer, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p, ok := s.byID[id]
	return p, ok
}

// Greeted notes what a node that dialled us says about itself.
func (s *Set) Greeted(g *wire.Greeting) {
	if p, ok := s.Find(g.From.ServerID()); ok {
		p.told.Store(&g.From)
		p.alive.Raise()
	}
	if g.Bootstrap != nil || g.From.ID > s.cfg.Self.ID {
		s.arrived.Raise() // only one way between new nodes, or they would wake each other for ever
	}
}

// Arrival returns a channel that is closed when another node next connects.
func (s *Set) Arrival() <-chan struct{} { return s.arrived.Next() }

// Freshest returns a member as it last described itself.
func (s *Set) Freshest(m roster.Member) roster.Member {
	told := m
	if m.ServerID() == s.cfg.Self.ServerID() {
		told = s.cfg.Self
	} else if p, ok := s.Find(m.ServerID()); ok && p.told.Load() != nil {
		told = *p.told.Load()
	}
	m.Address, m.Profile = told.Address, told.Profile
	return m
}

// Call sends a request on the control lane of a member.
func (s *Set) Call(ctx context.Context, id raft.ServerID, req *wire.Request) (wire.Reply, error) {
	p, ok := s.Find(id)
	if !ok {
		return wire.Reply{}, ErrNoMember
	}
	return p.Control.callWithin(ctx, s.cfg.Limits.Exchange(), req, nil)
}

// CallDisk sends a request that waits for a member's disk. Working is as for wire.Link.Call.
func (s *Set) CallDisk(ctx context.Context, id raft.ServerID, req *wire.Request, working func()) (wire.Reply, error) {
	p, ok := s.Find(id)
	if !ok {
		return wire.Reply{}, ErrNoMember
	}
	return p.Entries.callWithin(ctx, s.cfg.Limits.DiskExchange(), req, working)
}

// Connected reports whether a member is this node, or has a connection from it.
func (s *Set) Connected(m roster.Member) bool {
	p, ok := s.Find(m.ServerID())
	return m.ServerID() == s.cfg.Self.ServerID() || ok && p.Connected()
}

// Wait returns when every watcher has ended. The set's context must have ended.
func (s *Set) Wait() {
	s.mu.Lock()
	clear(s.byID)
	s.mu.Unlock()
	s.watchers.Wait()
}
