package leader

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// announceDelay is how long news of a commit waits for a next entry to carry it.
const announceDelay = 2 * time.Millisecond

// Leadership is this node's leadership of one term, and what it knows of its
// followers. All of it ends with the term.
type Leadership struct {
	Term uint64

	cfg     *Config
	ctx     context.Context
	end     context.CancelFunc
	writing wait.Lock

	first      atomic.Uint64 // the index of the term's first entry
	announcer  *time.Timer
	writeBegan atomic.Pointer[time.Duration] // by the clock; nil unless an entry is in flight

	mu        sync.Mutex
	followers map[raft.ServerID]*Follower
}

func newLeadership(ctx context.Context, cfg *Config, writing wait.Lock, term uint64) *Leadership {
	l := &Leadership{Term: term, cfg: cfg, writing: writing, followers: map[raft.ServerID]*Follower{}}
	l.ctx, l.end = context.WithCancel(ctx)
	l.announcer = time.AfterFunc(announceDelay, func() { l.offer(nil) })
	return l
}

// Context ends with the leadership.
func (l *Leadership) Context() context.Context { return l.ctx }

// Follower returns the leader's record of another member.
func (l *Leadership) Follower(id raft.ServerID) (*Follower, error) {
	p, ok := l.cfg.Peers.Find(id)
	if !ok {
		return nil, peer.ErrNoMember
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if f := l.followers[id]; f == nil || f.peer != p {
		l.followers[id] = &Follower{leadership: l, cfg: l.cfg, peer: p, since: time.Now(), state: Progress{heard: l.cfg.Clock.Now()}}
	}
	return l.followers[id], nil
}

func (l *Leadership) all() []*Follower {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.followers, func(_ raft.ServerID, f *Follower) bool { return f.peer.Forgotten() })
	return slices.Collect(maps.Values(l.followers))
}

// CommitIndex is zero until an entry of this term has committed. Before that a
// leader does not know how much of its log is committed.
func (l *Leadership) CommitIndex() uint64 {
	if commit, first := l.cfg.Engine.CommitIndex(), l.first.Load(); first != 0 && commit >= first {
		return commit
	}
	return 0
}

func (l *Leadership) sendAhead(entries []*raft.Log) {
	l.first.CompareAndSwap(0, entries[0].Index)
	l.offer(slices.Clone(entries))
}

// Announce has the followers told of the commit index soon. The library would
// tell them only with the next entry, or by polling them all day.
func (l *Leadership) Announce() { l.announcer.Reset(announceDelay) }

func (l *Leadership) offer(entries []*raft.Log) {
	if l.ctx.Err() == nil {
		for _, f := range l.all() {
			f.offer(entries)
		}
	}
}

// OldestNeeded returns the oldest entry that a live follower still has use for.
func (l *Leadership) OldestNeeded() uint64 {
	index := uint64(math.MaxUint64)
	for _, f := range l.all() {
		p := f.Progress()
		if reached := max(p.Match, p.installing); f.live() && reached != 0 {
			index = min(index, reached)
		}
	}
	return index
}

func (l *Leadership) isSelf(m roster.Member) bool { return m.ServerID() == l.cfg.Self.ServerID() }

// Progress returns how far any member has come, the leader included.
func (l *Leadership) Progress(m roster.Member) Progress {
	if l.isSelf(m) {
		now := time.Now()
		return Progress{Match: l.cfg.Engine.LastIndex(), Contact: now, CaughtUp: now}
	}
	if f, err := l.Follower(m.ServerID()); err == nil {
		return f.Progress()
	}
	return Progress{}
}

// InSync reports whether a member could take its part in the next commit.
func (l *Leadership) InSync(m roster.Member) bool {
	f, err := l.Follower(m.ServerID())
	return l.isSelf(m) || err == nil && f.inSync()
}

func (l *Leadership) answers(m roster.Member) bool {
	f, err := l.Follower(m.ServerID())
	return l.isSelf(m) || err == nil && f.live()
}

// Health returns what a member says of itself. Of one that does not answer, nothing is known.
func (l *Leadership) Health(m roster.Member) wire.Health {
	if l.isSelf(m) {
		return l.cfg.Health()
	}
	if f, err := l.Follower(m.ServerID()); err == nil && f.live() {
		return f.Progress().health
	}
	return wire.Health{}
}

// WriteTime returns how long a member has lately taken to store entries. For a
// follower that includes the way there and back. It is zero while unknown.
func (l *Leadership) WriteTime(m roster.Member) time.Duration {
	if l.isSelf(m) {
		return l.cfg.Pace.WriteTime()
	}
	// Our own timing is missing early in a term, and too short for entries that it had already.
	p := l.Progress(m)
	return max(p.writeTime, p.health.WriteTime)
}

// MayBeAlive errs towards yes, while the leader has not had time to find out.
func (l *Leadership) MayBeAlive(m roster.Member) bool {
	f, err := l.Follower(m.ServerID())
	if err != nil {
		return l.isSelf(m)
	}
	return f.live() || !f.Progress().failing && time.Since(f.since) < l.cfg.Limits.Silence()
}

// Absence returns for how long this leader has not heard from a member.
func (l *Leadership) Absence(m roster.Member) time.Duration {
	f, err := l.Follower(m.ServerID())
	if err != nil {
		return 0
	}
	return l.cfg.Clock.Since(f.Progress().heard)
}
