package replica

import (
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Install takes a snapshot from the leader.
func (r *Replica) Install(req *raft.InstallSnapshotRequest, data io.Reader) (*raft.InstallSnapshotResponse, error) {
	if err := r.cfg.Snapshotting.Take(r.ctx); err != nil {
		return nil, err
	}
	defer r.cfg.Snapshotting.Release()
	if err := r.appending.Take(r.ctx); err != nil {
		return nil, err
	}
	defer r.appending.Release()

	// The library would install even a snapshot that the log already reaches, and
	// so move the state backwards.
	probe, err := r.extend(&raft.AppendEntriesRequest{
		RPCHeader: req.RPCHeader, Term: req.Term,
		PrevLogEntry: req.LastLogIndex, PrevLogTerm: req.LastLogTerm, LeaderCommitIndex: req.LastLogIndex,
	})
	if err != nil {
		return nil, err
	}
	if probe.Success || probe.Term > req.Term {
		_, err := io.Copy(io.Discard, data)
		return &raft.InstallSnapshotResponse{Term: probe.Term, Success: probe.Success}, err
	}

	if err := r.checkInstall(req); err != nil {
		return nil, err
	}
	resp, err := engine.Deliver[raft.InstallSnapshotResponse](r.cfg.Engine, req, data)
	if err != nil || !resp.Success {
		return resp, err
	}
	r.cfg.Log.Info("installed a snapshot from the leader", "index", req.LastLogIndex, "bytes", req.Size)
	r.cfg.OnInstall()
	return resp, r.dropOldLog(req)
}

// checkInstall is for a snapshot that the log does not reach.
func (r *Replica) checkInstall(req *raft.InstallSnapshotRequest) error {
	if req.LastLogIndex <= r.cfg.Engine.CommitIndex() {
		return fmt.Errorf("%w: it would replace entry %d, which is committed", wire.ErrMalformed, req.LastLogIndex)
	}
	if free, err := r.cfg.Store.FreeBytes(); err == nil && req.Size > free {
		return fmt.Errorf("a snapshot of %d MiB does not fit in %s, which has %d MiB free", req.Size>>20, r.cfg.Store.Dir(), free>>20)
	}
	return nil
}

// dropOldLog removes the log that an installed snapshot has replaced. The
// library keeps it, though its entries may never have committed, and is then sent
// the snapshot for ever: https://github.com/hashicorp/raft/issues/697
func (r *Replica) dropOldLog(req *raft.InstallSnapshotRequest) error {
	for {
		if _, last := r.cfg.Store.Bounds(); last < req.LastLogIndex {
			return r.cfg.Store.DropStaleLog()
		}
		if err := r.cfg.Engine.CutLog(req.LastLogIndex, req.LastLogTerm); err != nil {
			return err
		}
	}
}
