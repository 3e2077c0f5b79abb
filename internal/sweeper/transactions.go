package sweeper

import (
	"context"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/writer"
)

const (
	transactionPoll = 100 * time.Millisecond
	// transactionLook bounds the wait for brokers that do not answer.
	transactionLook = 3 * time.Second
)

// AwaitTransactions is the leader's task that lets a deleted topic go offline as soon as no
// transaction is open on it. A partition without a leader can miss its transaction's marker.
func (s *Sweeper) AwaitTransactions(ctx context.Context, leader *writer.Leader) {
	ticker := time.NewTicker(transactionPoll)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		state := s.state()
		if waiting := slices.Collect(state.Graces(metadata.GraceWaiting)); len(waiting) > 0 {
			cause := metadata.Cause{Reason: "the end of its open transactions"}
			_ = leader.Do(core.Because(cause, s.suspendQuiet(ctx, state, waiting))) // or the next leader does
		}
	}
}

// suspendQuiet returns the job that suspends those of the waiting topics on which no transaction is found open.
func (s *Sweeper) suspendQuiet(ctx context.Context, state *metadata.State, waiting []*metadata.Topic) core.Job {
	ctx, cancel := context.WithTimeout(ctx, transactionLook)
	defer cancel()
	open, unasked := s.Client.OpenTransactions(ctx, s.Raft.ClusterID(), state, waiting)
	busy := map[string]bool{}
	for _, t := range open {
		busy[t.Topic] = true
	}
	quiet := slices.DeleteFunc(waiting, func(t *metadata.Topic) bool { return busy[t.Name] })
	return func(c *core.Core, d *metadata.Draft) (done bool) {
		if unasked != nil && len(quiet) > 0 {
			c.Log.Warn("deleted topics go offline without a check for open transactions; inactive.topics.client.* says how brokers are asked",
				"topics", len(quiet), "first", quiet[0].Name, "cause", unasked)
			unasked = nil
		}
		for ; len(quiet) > 0 && !d.Full(); quiet = quiet[1:] {
			c.Deletions.Suspend(d, quiet[0].ID)
		}
		return len(quiet) == 0
	}
}
