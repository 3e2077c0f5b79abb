// Package views is what a node shows of itself and its cluster: typed, paged
// read models, which the HTTP API and the operator commands both serve. Their
// JSON is a promise to users: fields may be added, never renamed or removed.
//
// A view reads one immutable state, so it never waits for the writer, and its
// cost is bounded at any cluster size. The package imports controller, the rule
// packages, operator and transport.
package views

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/transport"
)

// Reader builds the views of one node. It is safe for concurrent use.
//
// Its errors are refusals: InvalidRequest for a bad query,
// UnknownTopicOrPartition, and NotController until the node has caught up.
type Reader struct {
	Controller *writer.Controller
	Release    string
	// Peers connects to other nodes, with this node's own credentials.
	Peers wire.Dialer
	// Strangers returns the brokers that this node is refusing.
	Strangers func() []transport.Stranger

	asked lastAnswer
	trend trend
}

// None is the query of a view that takes no parameters.
type None struct{}

// state returns the replicated state, unless it may be old or empty because
// the node has only just started.
func (r *Reader) state() (*metadata.State, error) {
	if raft := r.Controller.Raft; !raft.CaughtUp() {
		return nil, request.Refuse(kerr.NotController, "This node has not caught up since it started: %s.", raft.Status().Reason)
	}
	return r.Controller.FSM.Image().State, nil
}

// Run records the trend of the deletion backlog until the context ends.
func (r *Reader) Run(ctx context.Context) {
	ticker := time.NewTicker(trendStep)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			if r.Controller.Raft.CaughtUp() {
				r.trend.record(r.Controller.FSM.Image().State, now)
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
