package raftnode

import (
	"errors"
	"hash"
	"io"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// logCut is the type of an entry that is never stored or sent: see dropOldLog.
const logCut raft.LogType = 255

// install takes a snapshot from the leader.
func (in *inbox) install(l *link, req *raft.InstallSnapshotRequest, checksum uint32) (*raft.InstallSnapshotResponse, error) {
	n := in.node
	if err := n.snapshotting.take(n.ctx); err != nil {
		return nil, err
	}
	defer n.snapshotting.release()
	if err := in.appending.take(n.ctx); err != nil {
		return nil, err
	}
	defer in.appending.release()
	data := &snapshotStream{link: l, left: req.Size, want: checksum, sum: store.NewChecksum(), patience: n.cfg.patience()}

	// The library would install even a snapshot that the log already reaches, and
	// so move the state backwards.
	probe, err := in.extend(&raft.AppendEntriesRequest{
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

	resp, err := deliver[raft.InstallSnapshotResponse](in, req, data)
	if err != nil || !resp.Success {
		return resp, err
	}
	n.log.Info("installed a snapshot from the leader", "index", req.LastLogIndex, "bytes", req.Size)
	n.peers.track(n.latest())
	return resp, in.dropOldLog(req)
}

// dropOldLog removes the log that an installed snapshot has replaced. The
// library keeps it, though its entries may never have committed. If it runs past
// the snapshot, only a conflicting entry makes the library forget where it ends,
// so the library is given one, which the store ignores.
func (in *inbox) dropOldLog(req *raft.InstallSnapshotRequest) error {
	n := in.node
	for {
		if _, last := n.store.Bounds(); last < req.LastLogIndex {
			return n.store.DropStaleLog()
		}
		// If the term has moved on, the library refuses, and the loop comes back.
		_, err := deliver[raft.AppendEntriesResponse](in, &raft.AppendEntriesRequest{
			RPCHeader: raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax},
			Term:      n.raft.CurrentTerm(),
			Entries:   []*raft.Log{{Index: req.LastLogIndex, Term: req.LastLogTerm, Type: logCut}},
		}, nil)
		if err != nil {
			return err
		}
	}
}

// snapshotStream reads a snapshot from the leader. It fails if the leader
// stalls, since Raft's main loop waits on it, or if the bytes arrive damaged.
type snapshotStream struct {
	link     *link
	left     int64
	want     uint32
	sum      hash.Hash32
	patience time.Duration
	err      error
}

func (s *snapshotStream) Read(p []byte) (n int, _ error) {
	switch {
	case s.err != nil:
	case s.left > 0:
		s.link.allow(s.patience)
		n, s.err = s.link.reader.Read(p[:min(int64(len(p)), s.left)])
		s.left -= int64(n)
		_, _ = s.sum.Write(p[:n]) // a hash cannot fail
	case s.sum.Sum32() != s.want:
		s.err = errors.New("the snapshot was damaged on its way from the leader")
	default:
		s.err = io.EOF
	}
	return n, s.err
}
