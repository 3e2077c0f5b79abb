package election

import (
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// RequestPreVote implements engine.Candidate.
func (e *Elector) RequestPreVote(id raft.ServerID, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	if e.cfg.Pace.Slow() && slices.ContainsFunc(e.poll(e.cfg.Engine.Latest().Voters()), e.waitsFor) {
		return errors.New("another node's election is under way")
	}
	reply, err := e.cfg.Peers.Call(e.ctx, id, &wire.Request{PreVote: req})
	if err := wire.Unpack(resp, reply.PreVote, err); err != nil {
		return err
	}
	if resp.Granted {
		e.cfg.Engine.NoteElectionProgress() // now, because the library sets its timer before it stores the term
	}
	return nil
}

// RequestVote implements engine.Candidate.
func (e *Elector) RequestVote(id raft.ServerID, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	// A node must not lead until it has dropped the log that a snapshot replaced.
	if err := e.cfg.AwaitAppends(e.ctx); err != nil {
		return err
	}
	reply, err := e.cfg.Peers.CallDisk(e.ctx, id, &wire.Request{Vote: req}, e.cfg.Engine.NoteElectionProgress)
	return wire.Unpack(resp, reply.Vote, err)
}

// PreVote answers a candidate's pre-vote.
func (e *Elector) PreVote(req *raft.RequestPreVoteRequest) (*raft.RequestPreVoteResponse, error) {
	e.vouchFor(&req.RPCHeader, req.LastLogTerm, req.LastLogIndex)
	return engine.DeliverBy[raft.RequestPreVoteResponse](e.cfg.Engine, req, nil, time.After(e.cfg.Limits.Timeout))
}

// Vote answers a candidate.
func (e *Elector) Vote(req *raft.RequestVoteRequest) (*raft.RequestVoteResponse, error) {
	e.vouchFor(&req.RPCHeader, req.LastLogTerm, req.LastLogIndex)
	return engine.Deliver[raft.RequestVoteResponse](e.cfg.Engine, req, nil)
}
