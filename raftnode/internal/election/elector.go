// Package election knows who leads, and replaces a lost leader sooner than the
// library's timers would.
package election

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/disk"
	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Config is what an Elector needs.
type Config struct {
	Self   roster.Member
	Engine *engine.Engine
	Store  *store.Store
	Peers  *peer.Set
	View   *View
	Pace   *disk.Pace
	// Health returns this node's own.
	Health func() wire.Health
	// AwaitAppends returns when no leader's request is changing the log.
	AwaitAppends func(context.Context) error
	// InQuorum reports whether the node has found or formed its quorum.
	InQuorum func() bool
	// Changed announces each change of the view, and of InQuorum.
	Changed *signal.Signal
	Limits  wait.Limits
}

// Elector is a node's part in elections, as a candidate and as a voter.
type Elector struct {
	cfg     Config
	ctx     context.Context
	retired atomic.Bool
}

// NewElector returns an elector that works until ctx ends.
func NewElector(ctx context.Context, cfg Config) *Elector { return &Elector{cfg: cfg, ctx: ctx} }

// Retire keeps a node that is about to stop from standing.
func (e *Elector) Retire() { e.retired.Store(true) }

// Run starts an election as soon as a majority has lost the leader. It tries
// once in a term; after that the library's randomised timers take over.
func (e *Elector) Run() {
	var tried uint64
	var delay time.Duration
	for e.ctx.Err() == nil {
		changed := e.cfg.Changed.Next()
		next := e.cfg.View.checkSilence()
		switch term := e.cfg.Engine.CurrentTerm(); {
		case term == tried || !e.cfg.InQuorum() || !e.leaderless():
			delay = 0
		case e.ShouldStand() && e.leaderless() && e.Campaign(term) == nil:
			tried = term
		default:
			delay = min(delay+delay/2+200*time.Microsecond, e.cfg.Limits.Timeout/10)
			next = delay
		}
		wait.Pause(e.ctx, next, changed)
	}
}

// leaderless is wire.Standing.Leaderless.
func (e *Elector) leaderless() bool {
	b := e.cfg.View.Current()
	return !b.Trusted && b.Term == e.cfg.Engine.CurrentTerm()
}

// Campaign starts an ordinary election now, unless term is already over.
func (e *Elector) Campaign(term uint64) error {
	if !e.cfg.Engine.Latest().HasVoter(e.cfg.Self) || e.retired.Load() {
		return errors.New("the node cannot lead: it is no voter, or is stopping")
	}
	return e.stand(term)
}

func (e *Elector) stand(term uint64) error {
	// A node that is storing a new term has dropped its leader but still shows the
	// old term. It only looks leaderless: an election is already under way.
	if err := e.cfg.Engine.Flush(); err != nil {
		return err
	}
	if e.cfg.Engine.CurrentTerm() != term || e.cfg.View.Leading() {
		return errors.New("the term is over")
	}
	return e.cfg.Engine.Stand(term)
}
