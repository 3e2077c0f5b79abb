// Package compaction takes snapshots and trims the log, by a budget of bytes.
package compaction

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

const (
	// A quarter of the budget stays in the log after a snapshot, so that a
	// follower a little behind needs no snapshot from whoever leads next.
	trailingDivisor = 4
	// maxHeldBudgets bounds the log that is kept for a follower that is catching up.
	maxHeldBudgets = 8
	// A quiet node spends only an eighth of its budget, so that a restart has little to replay.
	quietDivisor = 8
	// quietBytes is what a quiet node's log may grow by in a quorum timeout.
	quietBytes = 16 << 10
)

// Config is what a Compactor needs.
type Config struct {
	Engine  *engine.Engine
	Machine *engine.Machine
	Store   *store.Store
	Role    *leader.Role
	// SnapshotBytes is raftnode.Config.SnapshotBytes.
	SnapshotBytes int64
	// Snapshotting is held while a snapshot is taken or installed.
	Snapshotting wait.Lock
	Limits       wait.Limits
	Log          hclog.Logger
}

// Compactor keeps the log within its budget.
type Compactor struct {
	cfg   Config
	ctx   context.Context
	grown signal.Signal
}

// New returns a compactor that works until ctx ends.
func New(ctx context.Context, cfg Config) *Compactor { return &Compactor{cfg: cfg, ctx: ctx} }

// budget is how much log may follow the snapshot. Growing it with the snapshot
// keeps the cost of snapshots in proportion to what is written.
func (c *Compactor) budget() int64 { return max(c.cfg.SnapshotBytes, c.cfg.Store.Snapshot().Size) }

// Due reports whether the log has outgrown its budget.
func (c *Compactor) Due() bool { return c.unsnapshotted() >= c.budget() }

// dueIfQuiet reports whether the log has outgrown the budget of a node with nothing else to do.
func (c *Compactor) dueIfQuiet() bool {
	return c.unsnapshotted() >= max(c.cfg.SnapshotBytes, c.budget()/quietDivisor)
}

func (c *Compactor) unsnapshotted() int64 {
	return c.cfg.Store.BytesAfter(c.cfg.Store.Snapshot().Index)
}

// staysQuiet watches the log for a moment. A node that is still applying it is not quiet.
func (c *Compactor) staysQuiet() bool {
	before := c.unsnapshotted()
	if !wait.Pause(c.ctx, c.cfg.Limits.Timeout, nil) {
		return false
	}
	return c.unsnapshotted() < before+quietBytes && c.cfg.Store.BytesAfter(c.cfg.Machine.Applied()) < quietBytes
}

// Appended is called when the log has grown.
func (c *Compactor) Appended() {
	if c.dueIfQuiet() {
		c.grown.Raise()
	}
}

// Run snapshots and trims the log whenever it has outgrown its budget.
func (c *Compactor) Run() {
	for c.ctx.Err() == nil {
		grown := c.grown.Next()
		if c.Due() || c.dueIfQuiet() && c.staysQuiet() {
			if err := c.snapshot(); err != nil && c.ctx.Err() == nil {
				c.cfg.Log.Warn("could not take a snapshot", "error", err)
				wait.Pause(c.ctx, c.cfg.Limits.Exchange(), nil)
			}
		}
		if err := c.cfg.Store.Compact(c.KeepFrom()); err != nil {
			return // the node has failed
		}
		wait.Pause(c.ctx, c.cfg.Limits.Exchange(), grown)
	}
}

// snapshot keeps installs out meanwhile. If one overtook it, the library
// would go back to this older snapshot, and vote as if its log ended there.
func (c *Compactor) snapshot() error {
	if err := c.cfg.Snapshotting.Take(c.ctx); err != nil {
		return err
	}
	defer c.cfg.Snapshotting.Release()
	if !c.dueIfQuiet() || c.cfg.Machine.Applied() <= c.cfg.Store.Snapshot().Index {
		return nil
	}
	return wait.For(c.ctx, func() error { return c.cfg.Engine.Snapshot().Error() })
}

// KeepFrom returns the first entry worth keeping. A follower that is being sent
// a snapshot needs the entries after it, or it would be sent another for ever.
func (c *Compactor) KeepFrom() uint64 {
	index := c.cfg.Store.Tail(c.cfg.SnapshotBytes / trailingDivisor)
	if l := c.cfg.Role.Current(); l != nil {
		furthestBack := c.cfg.Store.Tail(maxHeldBudgets * c.budget())
		index = min(index, max(l.OldestNeeded(), furthestBack))
	}
	return index
}
