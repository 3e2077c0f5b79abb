// Package replica is the follower's side of replication: it passes a leader's
// heartbeats, entries and snapshots to the library.
package replica

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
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
}

// New returns a replica that works until ctx ends.
func New(ctx context.Context, cfg Config) *Replica {
	return &Replica{cfg: cfg, ctx: ctx, appending: wait.NewLock()}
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
	for i, entry := range req.Entries {
		if entry == nil || entry.Index != req.PrevLogEntry+1+uint64(i) || entry.Type > raft.LogConfiguration {
			return nil, fmt.Errorf("entry %d of an append is malformed", i)
		}
	}
	if err := r.appending.Take(r.ctx); err != nil {
		return nil, err
	}
	defer r.appending.Release()
	if err := r.cfg.Hear(raft.ServerID(req.ID), req.Term); err != nil {
		return nil, err
	}
	resp, err := r.extend(req)
	if err == nil && resp.Success {
		r.cfg.Machine.Follow(leaderCommit, r.cfg.Engine.AppliedIndex())
	}
	return resp, err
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
