// Package replica is the follower's side of replication: it passes a leader's
// heartbeats, entries and snapshots to the library.
package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Config is what a Replica needs.
type Config struct {
	Engine  *engine.Engine
	Machine *engine.Machine
	Store   *store.Store
	// Hear is told of each request from a leader, and may refuse it.
	Hear func(from raft.ServerID, term uint64) error
	// Snapshotting is held while a snapshot is taken or installed.
	Snapshotting wait.Lock
	// OnInstall is told when a snapshot has brought a new configuration.
	OnInstall func()
	Limits    wait.Limits
	Log       hclog.Logger
}

// Replica answers a leader.
type Replica struct {
	cfg Config
	ctx context.Context
	// appending is held while a leader's request changes the log.
	appending wait.Lock
	trouble   atomic.Pointer[trouble]
}

// trouble is the wire.Request.Trouble of the leader of a term.
type trouble struct {
	term uint64
	text string
}

// New returns a replica that works until ctx ends.
func New(ctx context.Context, cfg Config) *Replica {
	return &Replica{cfg: cfg, ctx: ctx, appending: wait.NewLock()}
}

// NoteTrouble keeps what a leader has said with an append.
func (r *Replica) NoteTrouble(term uint64, text string) {
	if last := r.trouble.Load(); last == nil || term >= last.term {
		r.trouble.Store(&trouble{term, text})
	}
}

// LeaderTrouble returns why the leader of a term last said that it could not commit.
func (r *Replica) LeaderTrouble(term uint64) string {
	if last := r.trouble.Load(); last != nil && last.term == term {
		return last.text
	}
	return ""
}

// Heartbeat answers for a main loop that is busy with the disk or a snapshot,
// so that the leader keeps its majority. That answer changes no Raft state.
func (r *Replica) Heartbeat(req *raft.AppendEntriesRequest) (*raft.AppendEntriesResponse, error) {
	if err := r.cfg.Hear(raft.ServerID(req.ID), req.Term); err != nil {
		return nil, err
	}
	resp, err := engine.DeliverBy[raft.AppendEntriesResponse](r.cfg.Engine, req, nil, time.After(r.cfg.Limits.Timeout/5))
	if errors.Is(err, engine.ErrBusy) {
		term := r.cfg.Engine.CurrentTerm()
		return &raft.AppendEntriesResponse{Term: term, Success: term == req.Term}, nil
	}
	return resp, err
}

// Append takes entries, or just a commit index. The argument is wire.Request.Commit.
func (r *Replica) Append(req *raft.AppendEntriesRequest, leaderCommit uint64) (*raft.AppendEntriesResponse, error) {
	if err := r.appending.Take(r.ctx); err != nil {
		return nil, err
	}
	defer r.appending.Release()
	if err := r.cfg.Hear(raft.ServerID(req.ID), req.Term); err != nil {
		return nil, err
	}
	if err := r.checkCommitted(req); err != nil {
		return nil, err
	}
	resp, err := r.extend(req)
	if err == nil && resp.Success {
		r.cfg.Machine.Follow(leaderCommit, r.cfg.Engine.AppliedIndex())
	}
	return resp, err
}

// checkCommitted refuses to overwrite a committed entry, which the library would do.
func (r *Replica) checkCommitted(req *raft.AppendEntriesRequest) error {
	if req.Term < r.cfg.Engine.CurrentTerm() {
		return nil // a deposed leader may well differ, and the library tells it so
	}
	var stored raft.Log
	for _, entry := range req.Entries {
		if entry.Index <= r.cfg.Engine.CommitIndex() && r.cfg.Store.Read(entry.Index, &stored) == nil && stored.Term != entry.Term {
			return fmt.Errorf("%w: it would replace entry %d, which is committed", wire.ErrMalformed, entry.Index)
		}
	}
	return nil
}

// extend passes on an append, less what the snapshot covers. That part is
// committed, so it matches any leader whose term the library accepts; but the
// library would look for it in the log, and refuse.
func (r *Replica) extend(req *raft.AppendEntriesRequest) (*raft.AppendEntriesResponse, error) {
	if covered := r.cfg.Store.Snapshot().Index; req.PrevLogEntry <= covered {
		req.PrevLogEntry, req.PrevLogTerm = 0, 0
		req.Entries = slices.DeleteFunc(req.Entries, func(entry *raft.Log) bool { return entry.Index <= covered })
	}
	return r.cfg.Engine.Append(req)
}

// AwaitAppends returns when no leader's request is changing the log.
func (r *Replica) AwaitAppends(ctx context.Context) error {
	err := r.appending.Take(ctx)
	if err == nil {
		r.appending.Release()
	}
	return err
}
