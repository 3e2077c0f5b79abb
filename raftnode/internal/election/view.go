package election

import (
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/meter"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// ViewConfig is what a View needs.
type ViewConfig struct {
	Self raft.ServerID
	// CurrentTerm returns the library's term.
	CurrentTerm func() uint64
	// Changed is raised with each change of belief.
	Changed *signal.Signal
	Limits  wait.Limits
	Log     hclog.Logger
}

// View is this node's belief about who leads. Unlike the library's, its leader
// and term belong together, and it knows when the leader has gone quiet.
type View struct {
	// Elections times each gap between two leaders.
	Elections meter.Stopwatch

	cfg ViewConfig

	mu          sync.Mutex
	belief      Belief
	heard       time.Time // when the leader last spoke
	ignoreUntil time.Time // until when the leader is taken for dead, whatever arrives
	lost        time.Time // since when there has been no leader to trust
}

// Belief names a leader.
type Belief struct {
	// Leader led Term, and is empty if the node has heard of none since it started.
	Leader raft.ServerID
	Term   uint64
	// Trusted is false once the leader has resigned, died or gone quiet.
	Trusted bool
}

// NewView returns the view of a node that starts in a term.
func NewView(cfg ViewConfig, term uint64) *View {
	// A new founder starts in term 1, as soon as it has its bootstrap record.
	return &View{cfg: cfg, belief: Belief{Term: max(term, 1)}, lost: time.Now()}
}

// Current returns the belief.
func (v *View) Current() Belief {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.belief
}

// SetLeader is called by the library as it changes its mind.
func (v *View) SetLeader(leader raft.ServerID, term uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if leader == "" {
		v.distrust()
		return
	}
	if leader != v.belief.Leader || term != v.belief.Term {
		v.Elections.Add(time.Since(v.lost))
		v.cfg.Log.Info("the quorum has a leader", "leader", roster.NodeOf(leader), "term", term)
	}
	v.belief = Belief{Leader: leader, Term: term, Trusted: true}
	v.heard, v.ignoreUntil = time.Now(), time.Time{}
	v.cfg.Changed.Raise()
}

func (v *View) distrust() {
	if v.belief.Trusted {
		v.belief.Trusted, v.lost = false, time.Now()
		v.cfg.Changed.Raise()
	}
}

// Hear notes a leader's request. It refuses those that a dead leader left in a
// socket, so that the logs stand still while the survivors compare them.
func (v *View) Hear(from raft.ServerID, term uint64) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if from != v.belief.Leader || term != v.belief.Term {
		return nil
	}
	now := time.Now()
	if now.Before(v.ignoreUntil) {
		return errors.New("the sender has refused a connection, and is taken for dead")
	}
	v.heard = now
	if !v.belief.Trusted && v.cfg.CurrentTerm() == term {
		v.belief.Trusted = true
		v.cfg.Changed.Raise()
	}
	return nil
}

// MarkDead notes that a peer's process is gone.
func (v *View) MarkDead(id raft.ServerID) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if id == v.belief.Leader {
		v.ignoreUntil = time.Now().Add(v.cfg.Limits.Timeout / 5)
		v.distrust()
	}
}

// checkSilence stops trusting a leader that has been quiet for too long, and
// returns how long to wait before checking again.
func (v *View) checkSilence() time.Duration {
	v.mu.Lock()
	defer v.mu.Unlock()
	limit := v.cfg.Limits.Silence()
	if left := limit - time.Since(v.heard); left > 0 {
		return left
	}
	if v.belief.Leader != v.cfg.Self {
		v.distrust()
	}
	return limit
}

// Leaderless returns for how long there has been no leader to trust.
func (v *View) Leaderless() time.Duration {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.belief.Trusted {
		return 0
	}
	return time.Since(v.lost)
}

// Leading reports whether this node is the leader.
func (v *View) Leading() bool {
	b := v.Current()
	return b.Trusted && b.Leader == v.cfg.Self
}
