package raftnode

import "fmt"

const (
	// A quarter of the budget stays in the log after a snapshot, so that a
	// follower a little behind needs no snapshot from whoever leads next.
	trailingShare = 4
	// maxHeldBudgets bounds the log that is kept for a follower that is catching up.
	maxHeldBudgets = 8
)

// budget is how much log may follow the snapshot. Growing it with the snapshot
// keeps the cost of snapshots in proportion to what is written.
func (n *Node) budget() int64 { return max(n.cfg.SnapshotBytes, n.store.Snapshot().Size) }

func (n *Node) snapshotDue() bool {
	return n.store.BytesAfter(n.store.Snapshot().Index) >= n.budget()
}

// compact snapshots and trims the log whenever it has outgrown its budget.
func (n *Node) compact() {
	for n.ctx.Err() == nil {
		grown := n.grown.Next()
		if err := n.snapshotIfDue(); err != nil && n.ctx.Err() == nil {
			n.log.Warn("could not take a snapshot", "error", err)
			pause(n.ctx, n.cfg.patience(), nil)
		}
		if err := n.store.Compact(n.keepFrom()); err != nil {
			return // the node has failed
		}
		pause(n.ctx, n.cfg.patience(), grown)
	}
}

// snapshotIfDue keeps installs out meanwhile. If one overtook it, the library
// would go back to this older snapshot, and vote as if its log ended there.
func (n *Node) snapshotIfDue() error {
	if err := n.snapshotting.take(n.ctx); err != nil {
		return err
	}
	defer n.snapshotting.release()
	if !n.snapshotDue() || n.machine.applied.Load() <= n.store.Snapshot().Index {
		return nil
	}
	return await(n.ctx, func() error { return n.raft.Snapshot().Error() })
}

// keepFrom returns the first entry worth keeping. A follower that is being sent
// a snapshot needs the entries after it, or it would be sent another for ever.
func (n *Node) keepFrom() uint64 {
	index := n.store.Tail(n.cfg.SnapshotBytes / trailingShare)
	if t := n.view.tenure(); t != nil {
		index = min(index, max(t.needed(), n.store.Tail(maxHeldBudgets*n.budget())))
	}
	return index
}

// checkSpace refuses to write where the next snapshot might not fit.
func (n *Node) checkSpace() error {
	floor := n.cfg.MinFreeBytes + n.store.Snapshot().Size
	free, err := n.store.FreeBytes()
	if err == nil && free < floor {
		return fmt.Errorf("%w: %s has %d MiB free and needs %d MiB", ErrDiskFull, n.cfg.Dir, free>>20, floor>>20)
	}
	return nil // if the file system cannot say, the write itself will
}
