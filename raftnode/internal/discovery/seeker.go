// Package discovery finds or forms a node's quorum, and keeps the node a member of it.
package discovery

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/election"
	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Settings are the fields of raftnode.Config that say which quorum to look for.
type Settings struct {
	ClusterID string
	Founders  roster.Contacts
	Seeds     []string
	AutoJoin  bool
	Offer     wire.Offer
}

// Config is what a Seeker needs.
type Config struct {
	Settings
	Self    roster.Member
	Engine  *engine.Engine
	Machine *engine.Machine
	Store   *store.Store
	Greeter *peer.Greeter
	Peers   *peer.Set
	View    *election.View
	// OnReplaced is told when the leader has given this disk's place to another, and the node must start empty.
	OnReplaced func()
	// Changed announces each change of leader or membership, and is raised when
	// the node has found its quorum.
	Changed *signal.Signal
	Limits  wait.Limits
	Log     hclog.Logger
}

// Seeker looks for the quorum.
type Seeker struct {
	cfg Config
	ctx context.Context

	bootstrap atomic.Pointer[store.Bootstrap]
	obstacle  atomic.Pointer[obstacle]
	caller    atomic.Pointer[roster.Contact] // the last node of this quorum that dialled
}

type obstacle struct {
	text   string
	logged bool
}

// NewSeeker returns a seeker that works until ctx ends.
func NewSeeker(ctx context.Context, cfg Config) *Seeker {
	s := &Seeker{cfg: cfg, ctx: ctx}
	s.bootstrap.Store(cfg.Store.State().Bootstrap)
	return s
}

// Bootstrap is nil until the node belongs to a quorum and Raft may be spoken to.
func (s *Seeker) Bootstrap() *store.Bootstrap { return s.bootstrap.Load() }

// Obstacle says what keeps the node from forming or joining a quorum, if anything.
func (s *Seeker) Obstacle() string {
	if o := s.obstacle.Load(); o != nil {
		return o.text
	}
	return ""
}

// NoteCaller keeps the address of a node that has dialled this one, even in vain. A lone
// founder that has lost its disk has no other way to its quorum.
func (s *Seeker) NoteCaller(g *wire.Greeting) {
	if ours := s.Bootstrap(); ours != nil && g.Bootstrap != nil && g.Bootstrap.Quorum == ours.Quorum {
		s.caller.Store(&roster.Contact{ID: g.From.ID, Address: g.From.Address})
	}
}

// Outsiders lists the addresses in the settings that are no member's.
func (s *Seeker) Outsiders() (addresses []string) {
	members := s.cfg.Engine.Latest()
	for _, c := range s.cfg.configured(s.cfg.Self) {
		if !slices.ContainsFunc(members, func(m roster.Member) bool { return m.ID == c.ID || m.Address == c.Address }) {
			addresses = append(addresses, c.Address)
		}
	}
	return addresses
}

// Run finds the node's quorum, and then keeps the node a member of it.
func (s *Seeker) Run() {
	longest := s.cfg.Limits.Timeout
	for delay := time.Duration(0); s.ctx.Err() == nil; {
		wake := s.cfg.Changed.Next()
		if s.Bootstrap() == nil {
			wake = s.cfg.Peers.Arrival()
		}
		busy, err := s.step()
		if !busy {
			delay = 0
			s.report(err, false)
			wait.Pause(s.ctx, longest, wake)
			continue
		}
		delay = min(2*delay+time.Millisecond, longest)
		s.report(err, delay == longest)
		wait.Pause(s.ctx, delay, wake)
	}
}

// step does one thing, and reports whether more are needed.
func (s *Seeker) step() (busy bool, err error) {
	if s.Bootstrap() != nil {
		return s.join()
	}
	bootstrap, err := s.findBootstrap()
	if err != nil {
		return true, err
	}
	return true, s.adopt(bootstrap)
}

// report keeps the obstacle, and logs one that has lasted, once.
func (s *Seeker) report(err error, lasting bool) {
	if err == nil {
		s.obstacle.Store(nil)
		return
	}
	next := &obstacle{text: err.Error(), logged: lasting}
	last := s.obstacle.Swap(next)
	if lasting && s.ctx.Err() == nil && (last == nil || *last != *next) {
		s.cfg.Log.Warn("not yet part of a working quorum", "reason", next.text)
	}
}
