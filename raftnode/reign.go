package raftnode

import (
	"context"
	"fmt"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// MaxEntryBytes is the largest entry that [Reign.Commit] takes. Entries above
// 256 KiB add latency and no throughput.
const MaxEntryBytes = wire.MaxEntryBytes

// Reign is one spell of leadership. It starts with the FSM holding everything
// committed, and from then on only its own entries reach the FSM.
type Reign struct {
	node       *Node
	leadership *leader.Leadership
	ctx        context.Context
	end        context.CancelFunc
}

// Lead calls rule for each spell of leadership, one at a time, and returns when
// ctx ends or the node stops. The context of rule ends with its reign. If rule
// returns while the node still leads, a new reign follows, in the same term.
func (n *Node) Lead(ctx context.Context, rule func(ctx context.Context, r *Reign)) {
	ctx, cancel := wait.Within(ctx, n.life.ctx)
	defer cancel()
	if n.leading.Take(ctx) != nil {
		return
	}
	defer n.leading.Release()
	for ctx.Err() == nil {
		changed := n.changed.Next()
		l := n.role.Current()
		serving := n.rivals.Serving()
		if l == nil || l.Context().Err() != nil || serving.Err() != nil {
			wait.Pause(ctx, time.Hour, changed)
			continue
		}
		began := time.Now()
		n.reign(ctx, serving, l, rule)
		// Each reign costs a write, so a rule that keeps giving up must not spin.
		wait.Pause(ctx, n.cfg.Timeout/5-time.Since(began), l.Context().Done())
	}
}

func (n *Node) reign(ctx, serving context.Context, l *leader.Leadership, rule func(context.Context, *Reign)) {
	r := &Reign{node: n, leadership: l}
	r.ctx, r.end = wait.Within(l.Context(), ctx)
	defer r.end()
	defer context.AfterFunc(serving, r.end)()
	if l.Barrier(r.ctx) == nil && r.ctx.Err() == nil {
		rule(r.ctx, r)
	}
}

// Term returns the Raft term, which is that of every entry that this reign
// passes to the FSM.
func (r *Reign) Term() uint64 { return r.leadership.Term }

// Commit replicates one entry and returns when this node's FSM has applied it.
// If the FSM's result is an error, Commit returns that. ErrDiskFull and
// ErrEntryTooLarge mean that nothing was written. Any other failure wraps
// ErrControllerMoved and ends the reign.
//
// The entry must never be changed afterwards: slower followers still read it.
func (r *Reign) Commit(entry []byte) error {
	if len(entry) > MaxEntryBytes {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrEntryTooLarge, len(entry), MaxEntryBytes)
	}
	r.node.space.Measure()
	if err := r.leadership.CheckSpace(); err != nil && r.ctx.Err() == nil {
		return err
	}
	began := time.Now()
	result, err := r.leadership.Commit(r.ctx, entry)
	if err != nil {
		r.end()
		return fmt.Errorf("%w: %w", ErrControllerMoved, err)
	}
	r.node.commits.Add(time.Since(began))
	return result
}

// Format returns the highest entry format that every member reads.
func (r *Reign) Format() int { return r.node.Format() }
