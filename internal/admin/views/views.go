// Package views is what a node shows of itself and its cluster: paged read models,
// which the HTTP API and the operator commands both serve as adminapi's types.
//
// A view reads one immutable state, so it never waits for the writer, and its
// cost is bounded at any cluster size.
package views

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
)

// Reader builds the views of one node. It is safe for concurrent use.
//
// Its errors are refusals: InvalidRequest for a bad query,
// UnknownTopicOrPartition, and NotController until the node has caught up.
type Reader struct {
	Controller *writer.Controller
	Raft       *raftnode.Node
	FSM        *fsm.FSM
	Rules      *core.Shared
	Release    string
	// Peers connects to other nodes, with this node's own credentials.
	Peers   client.Dialer
	Foreign *ForeignBrokers

	asked lastAnswer
	trend trend
}

// state returns the replicated state, unless it may be old or empty because
// the node has only just started.
func (r *Reader) state() (*metadata.State, error) {
	if raft := r.Raft; !raft.CaughtUp() {
		return nil, request.Refuse(kerr.NotController, "This node has not caught up since it started: %s.", raft.Status().Reason)
	}
	return r.FSM.Image().State, nil
}

// Run records the trend of the deletion backlog until the context ends.
func (r *Reader) Run(ctx context.Context) {
	ticker := time.NewTicker(trendStep)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			if r.Raft.CaughtUp() {
				r.trend.record(r.FSM.Image().State, now)
			}
		case <-ctx.Done():
			return
		}
	}
}

// ageMs returns how long ago something was, or nil if it never was.
func ageMs(then, now time.Time) *int64 {
	if then.IsZero() {
		return nil
	}
	return new(max(0, now.Sub(then).Milliseconds()))
}
