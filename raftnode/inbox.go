package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// inbox answers the requests of peers, mostly by passing them to the library.
type inbox struct {
	node *Node
	rpcs chan raft.RPC
	// appending is held while a leader's request changes the log.
	appending turn
}

func (in *inbox) serve(l *link, from *greeting) {
	n := in.node
	for {
		l.allow(0)
		req, err := receive[request](l)
		if err != nil {
			return
		}
		n.meters.requestsReceived.Add(1)
		answer, err := in.answer(l, from, &req)
		if err != nil {
			answer = reply{Error: err.Error()}
		}
		l.allow(n.cfg.patience())
		if n.ctx.Err() != nil || send(l, &answer) != nil || req.Install != nil {
			return
		}
	}
}

func (in *inbox) answer(l *link, from *greeting, req *request) (answer reply, err error) {
	n := in.node
	if charter := n.charter.Load(); charter == nil || from.Charter == nil || from.Charter.Quorum != charter.Quorum {
		return reply{}, errors.New("the two nodes are not yet in one quorum")
	}
	switch {
	case req.Append != nil && isHeartbeat(req.Append):
		answer.Append, err = in.heartbeat(req.Append)
	case req.Append != nil:
		answer.Append, err = in.append(req.Append, req.Commit)
	case req.Install != nil:
		answer.Install, err = in.install(l, req.Install, req.Checksum)
	case req.Vote != nil:
		n.vouchFor(&req.Vote.RPCHeader, req.Vote.LastLogTerm, req.Vote.LastLogIndex)
		answer.Vote, err = deliver[raft.RequestVoteResponse](in, req.Vote, nil)
	case req.PreVote != nil:
		n.vouchFor(&req.PreVote.RPCHeader, req.PreVote.LastLogTerm, req.PreVote.LastLogIndex)
		answer.PreVote, err = deliver[raft.RequestPreVoteResponse](in, req.PreVote, nil)
	case req.Succeed != nil:
		err = n.campaign(req.Succeed.Term)
	case req.Poll != nil:
		answer.Poll, err = n.standing()
	case req.Join != nil:
		answer.Join, err = n.admit(from.From, req.Join)
	default:
		err = errors.ErrUnsupported
	}
	return answer, err
}

// deliver has the library's main loop handle a command.
func deliver[Response any](in *inbox, command raft.WithRPCHeader, data io.Reader) (*Response, error) {
	return deliverBy[Response](in, command, data, nil)
}

var errBusy = errors.New("the Raft loop is busy")

// deliverBy is deliver, but gives up if the loop is still busy at the deadline.
func deliverBy[Response any](in *inbox, command raft.WithRPCHeader, data io.Reader, deadline <-chan time.Time) (*Response, error) {
	done := make(chan raft.RPCResponse, 1)
	select {
	case in.rpcs <- raft.RPC{Command: command, Reader: data, RespChan: done}:
	case <-deadline:
		return nil, errBusy
	case <-in.node.ctx.Done():
		return nil, errStopped
	}
	select {
	case result := <-done:
		response, _ := result.Response.(*Response)
		return response, result.Error
	case <-in.node.ctx.Done():
		return nil, errStopped
	}
}

// heartbeat answers for a main loop that is busy with the disk or a snapshot,
// so that the leader keeps its majority. The answer changes no Raft state.
func (in *inbox) heartbeat(req *raft.AppendEntriesRequest) (*raft.AppendEntriesResponse, error) {
	n := in.node
	if err := n.view.hear(raft.ServerID(req.ID), req.Term); err != nil {
		return nil, err
	}
	resp, err := deliverBy[raft.AppendEntriesResponse](in, req, nil, time.After(n.cfg.Timeout/5))
	if errors.Is(err, errBusy) {
		term := n.raft.CurrentTerm()
		return &raft.AppendEntriesResponse{Term: term, Success: term == req.Term}, nil
	}
	return resp, err
}

func (in *inbox) append(req *raft.AppendEntriesRequest, leaderCommit uint64) (*raft.AppendEntriesResponse, error) {
	n := in.node
	for i, entry := range req.Entries {
		if entry == nil || entry.Index != req.PrevLogEntry+1+uint64(i) || entry.Type > raft.LogConfiguration {
			return nil, fmt.Errorf("entry %d of an append is malformed", i)
		}
	}
	if err := in.appending.take(n.ctx); err != nil {
		return nil, err
	}
	defer in.appending.release()
	if err := n.view.hear(raft.ServerID(req.ID), req.Term); err != nil {
		return nil, err
	}
	resp, err := in.extend(req)
	if err == nil && resp.Success {
		n.machine.chase(leaderCommit)
	}
	return resp, err
}

// extend passes on an append, less what the snapshot covers. That part is
// committed, so it matches any leader whose term the library accepts; but the
// library would look for it in the log, and refuse.
func (in *inbox) extend(req *raft.AppendEntriesRequest) (*raft.AppendEntriesResponse, error) {
	if covered := in.node.store.Snapshot().Index; req.PrevLogEntry <= covered {
		req.PrevLogEntry, req.PrevLogTerm = 0, 0
		req.Entries = slices.DeleteFunc(req.Entries, func(entry *raft.Log) bool { return entry.Index <= covered })
	}
	return deliver[raft.AppendEntriesResponse](in, req, nil)
}

// flush waits until the library's main loop has finished what it is doing, by
// having it refuse a request of term zero.
func (in *inbox) flush() error {
	_, err := deliver[raft.AppendEntriesResponse](in, &raft.AppendEntriesRequest{RPCHeader: in.node.header()}, nil)
	return err
}

// settle waits until no leader's request is changing the log.
func (in *inbox) settle(ctx context.Context) error {
	err := in.appending.take(ctx)
	if err == nil {
		in.appending.release()
	}
	return err
}
