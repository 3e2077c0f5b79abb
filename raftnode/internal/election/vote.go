package election

import (
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// RequestPreVote implements engine.Candidate.
func (e *Elector) RequestPreVote(id raft.ServerID, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	reply, err := e.cfg.Peers.Call(e.ctx, id, &wire.Request{PreVote: req})
	return wire.Unpack(resp, reply.PreVote, err)
}

// RequestVote implements engine.Candidate.
func (e *Elector) RequestVote(id raft.ServerID, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	// A node must not lead until it has dropped the log that a snapshot replaced.
	if err := e.cfg.AwaitAppends(e.ctx); err != nil {
		return err
	}
	reply, err := e.cfg.Peers.Call(e.ctx, id, &wire.Request{Vote: req})
	return wire.Unpack(resp, reply.Vote, err)
}

// PreVote answers a candidate's pre-vote.
func (e *Elector) PreVote(req *raft.RequestPreVoteRequest) (*raft.RequestPreVoteResponse, error) {
	e.vouchFor(&req.RPCHeader, req.LastLogTerm, req.LastLogIndex)
	return engine.Deliver[raft.RequestPreVoteResponse](e.cfg.Engine, req, nil)
}

// Vote answers a candidate.
func (e *Elector) Vote(req *raft.RequestVoteRequest) (*raft.RequestVoteResponse, error) {
	e.vouchFor(&req.RPCHeader, req.LastLogTerm, req.LastLogIndex)
	return engine.Deliver[raft.RequestVoteResponse](e.cfg.Engine, req, nil)
}
