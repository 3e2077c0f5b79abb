package raftnode

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
)

// MaxEntryBytes is the largest entry that [Reign.Commit] takes. Entries above
// 256 KiB add latency and no throughput.
const MaxEntryBytes = 16 << 20

// Reign is one spell of leadership. It starts with the FSM holding everything
// committed, and from then on only its own entries reach the FSM.
type Reign struct {
	tenure *tenure
	ctx    context.Context
	end    context.CancelFunc
}

// Lead calls rule for each spell of leadership, one at a time, and returns when
// ctx ends or the node stops. The context of rule ends with its reign. If rule
// returns while the node still leads, a new reign follows, in the same term.
func (n *Node) Lead(ctx context.Context, rule func(ctx context.Context, r *Reign)) {
	ctx, cancel := within(ctx, n.ctx)
	defer cancel()
	if n.leading.take(ctx) != nil {
		return
	}
	defer n.leading.release()
	for ctx.Err() == nil {
		changed := n.changed.Next()
		t := n.view.tenure()
		if t == nil || t.ctx.Err() != nil {
			pause(ctx, time.Hour, changed)
			continue
		}
		began := time.Now()
		t.reign(ctx, rule)
		// Each reign costs a write, so a rule that keeps giving up must not spin.
		pause(ctx, n.cfg.Timeout/5-time.Since(began), t.ctx.Done())
	}
}

func (t *tenure) reign(ctx context.Context, rule func(context.Context, *Reign)) {
	r := &Reign{tenure: t}
	r.ctx, r.end = within(t.ctx, ctx)
	defer r.end()
	if t.barrier(r.ctx) == nil && r.ctx.Err() == nil {
		rule(r.ctx, r)
	}
}

// barrier returns once the FSM holds every earlier entry.
func (t *tenure) barrier(ctx context.Context) error {
	n := t.node
	return t.write(ctx, func() error {
		if err := n.raft.Barrier(0).Error(); err != nil {
			return err
		}
		n.machine.markCaughtUp()
		return nil
	})
}

// write runs one exchange with the library's log. The caller can abandon it,
// but the turn is held until it is over, so that no entry overtakes it.
func (t *tenure) write(ctx context.Context, exchange func() error) error {
	writing := t.node.writing
	if err := writing.take(ctx); err != nil {
		return err
	}
	return await(ctx, func() error {
		defer writing.release()
		if err := errors.Join(ctx.Err(), t.ctx.Err()); err != nil {
			return err
		}
		defer t.announce()
		return exchange()
	})
}

// Term returns the Raft term, which is that of every entry that this reign
// passes to the FSM.
func (r *Reign) Term() uint64 { return r.tenure.term }

// Commit replicates one entry and returns when this node's FSM has applied it.
// If the FSM's result is an error, Commit returns that. ErrDiskFull and
// ErrEntryTooLarge mean that nothing was written. Any other failure wraps
// ErrControllerMoved and ends the reign.
//
// The entry must never be changed afterwards: slower followers still read it.
func (r *Reign) Commit(entry []byte) error {
	n := r.tenure.node
	if len(entry) > MaxEntryBytes {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", ErrEntryTooLarge, len(entry), MaxEntryBytes)
	}
	if err := n.checkSpace(); err != nil && r.ctx.Err() == nil {
		return err
	}
	began := time.Now()
	var result error
	err := r.tenure.write(r.ctx, func() error {
		future := n.raft.ApplyLog(raft.Log{Data: entry, Extensions: binary.BigEndian.AppendUint64(nil, r.Term())}, 0)
		if err := future.Error(); err != nil {
			return err
		}
		result, _ = future.Response().(error)
		return nil
	})
	if err != nil {
		r.end()
		return fmt.Errorf("%w: %w", ErrControllerMoved, err)
	}
	n.meters.commits.add(time.Since(began))
	return result
}

// Format returns the highest entry format that every member reads.
func (r *Reign) Format() int { return r.tenure.node.Format() }

// Format returns the highest entry format that every member reads. A member
// that is down counts with what it last said.
func (n *Node) Format() int {
	format := n.self.Profile.Format
	for _, m := range n.latest() {
		format = min(format, n.peers.freshest(m).Profile.Format)
	}
	return format
}
