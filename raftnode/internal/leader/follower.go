package leader

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

var errUnanswered = errors.New("no heartbeat has been answered")

// Follower is the leader's side of replication to one member.
type Follower struct {
	leadership *Leadership
	cfg        *Config
	peer       *peer.Peer
	since      time.Time

	mu    sync.Mutex
	state Progress

	// unreported is set by each answer, and cleared when the library has been told of it.
	unreported atomic.Bool
	answered   signal.Signal

	// replicating is set while the library's replicator is in our transport, which it
	// cannot leave while exit is held.
	replicating atomic.Bool
	exit        sync.Mutex
}

// Progress is what a follower has acknowledged in this term.
type Progress struct {
	// Match is the entry up to which its log equals ours.
	Match uint64
	// Commit is the commit index that it has been told.
	Commit uint64
	// Contact is when it last answered, and CaughtUp when it last held everything committed.
	Contact, CaughtUp time.Time
	// LostEntries means that it no longer has entries that it acknowledged, and has
	// not caught up since. Its directory is an old copy.
	LostEntries bool

	matchTerm  uint64
	connects   int           // how often the peer has been connected to in this term
	installing uint64        // the index of the snapshot on its way, or zero
	failing    bool          // the last heartbeat could not be sent
	heard      time.Duration // Contact by the clock, or when the leader began to listen
	connected  time.Duration // when it last completed a handshake, by the clock
	writeTime  time.Duration // of its last append with entries
	health     wire.Health
}

// Progress returns what the follower has acknowledged so far.
func (f *Follower) Progress() Progress {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state
}

func (f *Follower) record(change func(*Progress)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.state)
}

func (f *Follower) live() bool {
	p := f.Progress()
	return !p.failing && time.Since(p.Contact) < f.cfg.Limits.Silence()
}

func (f *Follower) inSync() bool {
	p := f.Progress()
	keepsUp := p.Match >= f.cfg.Engine.CommitIndex() || time.Since(p.CaughtUp) < f.cfg.Limits.Timeout
	return f.live() && p.Match != 0 && keepsUp
}

// heartbeat sends one, and succeeds if any has been answered since the last success.
// On a slow link that is an earlier one. The library's lease is all that depends on it.
func (f *Follower) heartbeat(req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	answered := f.answered.Next()
	if err := f.peer.Heartbeat(&wire.Request{Append: req, Trouble: f.trouble()}); err != nil {
		f.record(func(p *Progress) { p.failing = true })
		return err
	}
	wait.Pause(f.leadership.ctx, f.cfg.Limits.Timeout/5, answered)
	firstOnItsWay := f.Progress().Contact.IsZero() && time.Since(f.since) < f.cfg.Limits.Exchange()/2
	if !f.unreported.Swap(false) && !firstOnItsWay {
		return errUnanswered
	}
	*resp = raft.AppendEntriesResponse{Term: req.Term}
	return nil
}

// heard notes any answer.
func (f *Follower) heard(health wire.Health) {
	now := f.cfg.Clock.Now()
	f.record(func(p *Progress) {
		p.Contact, p.heard = time.Now(), now
		p.failing, p.health = false, health
	})
	f.unreported.Store(true)
	f.answered.Raise()
	if health.Rival != "" {
		f.cfg.OnRival(health.Rival)
	}
}

// forgetMatch is for a follower that has refused an append that follows what it had
// acknowledged. Its log now ends at last.
func (f *Follower) forgetMatch(acknowledged, last uint64) {
	lost := last < acknowledged
	f.record(func(p *Progress) {
		p.Match, p.matchTerm, p.Commit = 0, 0, 0
		p.LostEntries = p.LostEntries || lost
	})
	if lost {
		f.cfg.Log.Warn("a member has lost entries that it had stored, so its directory is an old copy; it is being caught up",
			"id", f.peer.Member().ID, "had", acknowledged, "has", last)
		f.cfg.OnLostEntries()
	}
}

// acknowledged notes that the follower's log matches up to an entry. It has been
// told of one commit index, and the leader had reached another. Before is its
// progress when the request left.
func (f *Follower) acknowledged(before Progress, index, term, told, committed uint64) {
	f.record(func(p *Progress) {
		if p.connects != before.connects {
			told = 0 // the process that was told may be gone
		}
		p.Commit = max(p.Commit, told)
		if index > p.Match {
			p.Match, p.matchTerm = index, term
		}
		if committed != 0 && index >= committed {
			p.CaughtUp, p.LostEntries = p.Contact, false
		}
	})
	if told < index {
		f.leadership.Announce()
	}
}

// TrapReplicator keeps the library's replicator inside our transport, from its
// next call until release is called. Trapped reports whether it has come.
func (f *Follower) TrapReplicator() (trapped func() bool, release func()) {
	f.exit.Lock()
	return f.replicating.Load, f.exit.Unlock
}

// enter marks the replicator as inside our transport, until leave is called.
func (f *Follower) enter() (leave func()) {
	f.replicating.Store(true)
	return func() {
		f.exit.Lock()
		defer f.exit.Unlock()
		f.replicating.Store(false)
	}
}
