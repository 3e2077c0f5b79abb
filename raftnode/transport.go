package raftnode

import (
	"errors"
	"io"

	"github.com/hashicorp/raft"
)

// transport is the library's way to its peers. It goes by server id alone, so
// votes are recorded against a disk, and addresses are free to change.
type transport struct{ node *Node }

var _ raft.WithPreVote = transport{} // without it the library drops pre-vote

func (t transport) Consumer() <-chan raft.RPC { return t.node.inbox.rpcs }

func (t transport) LocalAddr() raft.ServerAddress { return raft.ServerAddress(t.node.self.serverID()) }

func (transport) EncodePeer(id raft.ServerID, _ raft.ServerAddress) []byte { return []byte(id) }

func (transport) DecodePeer(id []byte) raft.ServerAddress { return raft.ServerAddress(id) }

// SetHeartbeatHandler declines the library's fast path, which changes the term
// behind the back of its main loop and can make logs diverge.
func (transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntriesPipeline declines pipelining, which can wedge a follower and
// gains nothing with one entry in flight.
func (transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

// TimeoutNow is part of the library's leadership transfer, which is not used:
// see transfer.go.
func (transport) TimeoutNow(raft.ServerID, raft.ServerAddress, *raft.TimeoutNowRequest, *raft.TimeoutNowResponse) error {
	return errors.ErrUnsupported
}

func (t transport) RequestPreVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	answer, err := t.node.peers.call(t.node.ctx, id, &request{PreVote: req})
	return unpack(resp, answer.PreVote, err)
}

func (t transport) RequestVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	// A node must not lead until it has dropped the log that a snapshot replaced.
	if err := t.node.inbox.settle(t.node.ctx); err != nil {
		return err
	}
	answer, err := t.node.peers.call(t.node.ctx, id, &request{Vote: req})
	return unpack(resp, answer.Vote, err)
}

func (t transport) AppendEntries(id raft.ServerID, _ raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	f, err := t.follower(id, req.Term)
	if err != nil {
		return err
	}
	if isHeartbeat(req) {
		return f.heartbeat(req, resp)
	}
	return f.replicate(req, resp)
}

func (t transport) InstallSnapshot(id raft.ServerID, _ raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	f, err := t.follower(id, req.Term)
	if err != nil {
		return err
	}
	return f.install(req, resp, data)
}

func (t transport) follower(id raft.ServerID, term uint64) (*follower, error) {
	tenure := t.node.view.tenure()
	if tenure == nil || tenure.term != term {
		return nil, ErrNotLeader
	}
	return tenure.follower(id)
}

func isHeartbeat(req *raft.AppendEntriesRequest) bool {
	return req.PrevLogEntry == 0 && len(req.Entries) == 0 && req.LeaderCommitIndex == 0
}
