package engine

import (
	"errors"
	"io"

	"github.com/hashicorp/raft"
)

// Sender carries the library's requests to other nodes.
type Sender struct {
	Candidate
	Leader
}

// Candidate sends the requests of an election.
type Candidate interface {
	RequestPreVote(raft.ServerID, *raft.RequestPreVoteRequest, *raft.RequestPreVoteResponse) error
	RequestVote(raft.ServerID, *raft.RequestVoteRequest, *raft.RequestVoteResponse) error
}

// Leader sends the requests of replication.
type Leader interface {
	AppendEntries(raft.ServerID, *raft.AppendEntriesRequest, *raft.AppendEntriesResponse) error
	InstallSnapshot(raft.ServerID, *raft.InstallSnapshotRequest, *raft.InstallSnapshotResponse, io.Reader) error
}

// transport is the library's way to its peers. It goes by server id alone, so
// votes are recorded against a disk, and addresses are free to change.
type transport struct {
	engine *Engine
	sender Sender
}

var _ raft.WithPreVote = transport{} // without it the library drops pre-vote

func (t transport) Consumer() <-chan raft.RPC { return t.engine.rpcs }

func (t transport) LocalAddr() raft.ServerAddress { return raft.ServerAddress(t.engine.self) }

func (transport) EncodePeer(id raft.ServerID, _ raft.ServerAddress) []byte { return []byte(id) }

func (transport) DecodePeer(id []byte) raft.ServerAddress { return raft.ServerAddress(id) }

// SetHeartbeatHandler declines the library's fast path, which changes the term
// behind the back of its main loop and can make logs diverge:
// https://github.com/hashicorp/raft/issues/695
func (transport) SetHeartbeatHandler(func(raft.RPC)) {}

// AppendEntriesPipeline declines pipelining, which gains nothing with one entry in
// flight, and can wedge a follower: https://github.com/hashicorp/raft/issues/612
func (transport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

// TimeoutNow is part of the library's leadership transfer, which is not used:
// see package membership.
func (transport) TimeoutNow(raft.ServerID, raft.ServerAddress, *raft.TimeoutNowRequest, *raft.TimeoutNowResponse) error {
	return errors.ErrUnsupported
}

func (t transport) RequestPreVote(
	id raft.ServerID, _ raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse,
) error {
	<-t.engine.started
	return t.sender.RequestPreVote(id, req, resp)
}

func (t transport) RequestVote(id raft.ServerID, _ raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return t.sender.RequestVote(id, req, resp)
}

func (t transport) AppendEntries(
	id raft.ServerID, _ raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse,
) error {
	return t.sender.AppendEntries(id, req, resp)
}

func (t transport) InstallSnapshot(
	id raft.ServerID, _ raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader,
) error {
	return t.sender.InstallSnapshot(id, req, resp, data)
}
