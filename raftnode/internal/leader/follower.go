package leader

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Follower is the leader's side of replication to one member.
type Follower struct {
	leadership *Leadership
	cfg        *Config
	peer       *peer.Peer
	since      time.Time

	mu    sync.Mutex
	state Progress

	// replicating is set while the library's replicator is in replicate, which it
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

	matchTerm  uint64
	installing uint64 // the index of the snapshot on its way, or zero
	failing    bool   // the last heartbeat went unanswered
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

func (f *Follower) heartbeat(req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	reply, err := f.cfg.Peers.Call(f.leadership.ctx, f.peer.Member().ServerID(), &wire.Request{Append: req})
	err = wire.Unpack(resp, reply.Append, err)
	f.record(func(p *Progress) {
		p.failing = err != nil
		if err == nil {
			p.Contact = time.Now()
		}
	})
	return err
}

// acknowledged notes that the follower's log matches up to an entry. It has been
// told of one commit index, and the leader had reached another.
func (f *Follower) acknowledged(index, term, told, committed uint64) {
	f.record(func(p *Progress) {
		p.Contact, p.failing = time.Now(), false
		p.Commit = max(p.Commit, told)
		if index > p.Match {
			p.Match, p.matchTerm = index, term
		}
		if committed != 0 && index >= committed {
			p.CaughtUp = p.Contact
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
