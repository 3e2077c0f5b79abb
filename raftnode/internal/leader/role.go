// Package leader is the leader's side of replication: its writes, and what it
// knows of each follower.
package leader

import (
	"context"
	"errors"
	"io"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/disk"
	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// ErrNotLeader refuses what only the leader can do.
var ErrNotLeader = errors.New("this node is not the leader")

// Config is what a leader needs.
type Config struct {
	Self    roster.Member
	Engine  *engine.Engine
	Machine *engine.Machine
	Peers   *peer.Set
	Pace    *disk.Pace
	// Health returns this node's own.
	Health func() wire.Health
	// NotServing says why the node may not serve, if there is a reason.
	NotServing func() string
	// OnRival is told of each wire.Health.Rival that a follower reports.
	OnRival func(address string)
	// OnLostEntries is told when a follower's Progress.LostEntries has been set.
	OnLostEntries func()
	Clock         *wait.Clock
	Limits        wait.Limits
	Log           hclog.Logger
}

// Role holds this node's leadership, while it has one.
type Role struct {
	cfg     Config
	ctx     context.Context
	current atomic.Pointer[Leadership]
	// writing is held while an entry is in flight, or the leadership is moving. It
	// outlasts a term, as an entry can.
	writing wait.Lock
}

// NewRole returns the role of a node that does not lead. Its leaderships end with ctx.
func NewRole(ctx context.Context, cfg Config) *Role {
	return &Role{cfg: cfg, ctx: ctx, writing: wait.NewLock()}
}

// Current returns nil unless this node leads.
func (r *Role) Current() *Leadership { return r.current.Load() }

// SetLeader is called by the library as it changes its mind.
func (r *Role) SetLeader(leader raft.ServerID, term uint64) {
	if last := r.current.Swap(nil); last != nil {
		last.end()
	}
	if leader == r.cfg.Self.ServerID() {
		r.current.Store(newLeadership(r.ctx, &r.cfg, r.writing, term))
	}
}

// SendAhead starts to replicate entries that the leader is about to store, so
// that its own sync and its followers' overlap.
//
// This is safe (section 10.2.1 of the Raft dissertation). The library still
// counts the leader's copy only once it is stored. And if the store fails or the
// node crashes, it never leads this term again, so no other entry can take the
// same index and term.
func (r *Role) SendAhead(entries []*raft.Log) {
	if l := r.Current(); l != nil {
		l.sendAhead(entries)
	}
}

// Reconnected has a peer told of the commit index, which it forgets when it restarts.
func (r *Role) Reconnected(id raft.ServerID) {
	l := r.Current()
	if l == nil {
		return
	}
	if f, err := l.Follower(id); err == nil {
		now := r.cfg.Clock.Now()
		f.record(func(p *Progress) { p.Commit, p.failing, p.connects, p.connected = 0, false, p.connects+1, now })
		l.Announce()
	}
}

// HeartbeatAnswered notes a follower's reply to a heartbeat.
func (r *Role) HeartbeatAnswered(id raft.ServerID, health wire.Health) {
	if l := r.Current(); l != nil {
		if f, err := l.Follower(id); err == nil {
			f.heard(health)
		}
	}
}

// AppendEntries implements engine.Leader.
func (r *Role) AppendEntries(id raft.ServerID, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	f, err := r.follower(id, req.Term)
	if err != nil {
		return err
	}
	if wire.IsHeartbeat(req) {
		return f.heartbeat(req, resp)
	}
	return f.replicate(req, resp)
}

// InstallSnapshot implements engine.Leader.
func (r *Role) InstallSnapshot(
	id raft.ServerID, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader,
) error {
	f, err := r.follower(id, req.Term)
	if err != nil {
		return err
	}
	return f.install(req, resp, data)
}

func (r *Role) follower(id raft.ServerID, term uint64) (*Follower, error) {
	l := r.Current()
	if l == nil || l.Term != term {
		return nil, ErrNotLeader
	}
	return l.Follower(id)
}
