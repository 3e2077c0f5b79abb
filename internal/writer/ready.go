package writer

import (
	"errors"
	"fmt"
)

// ErrRetired is the state of a quorum after an export.
var ErrRetired = errors.New("the cluster has been exported to KRaft, and this quorum serves it no more")

// Loaded reports whether the node's state is the cluster's, or was so lately.
func (c *Controller) Loaded() bool { return c.config.Raft.CaughtUp() && !c.awaitsSeed() }

// Ready returns nil if this node is a member of a quorum in which a write can
// commit, and otherwise the cause. Every report of readiness comes from here.
func (c *Controller) Ready() error {
	raft, state := c.config.Raft.Status(), c.state()
	leads := raft.Leader == raft.NodeID
	switch failure := c.failure.Load(); {
	case !raft.Ready:
		return errors.New(raft.Reason)
	case c.stopped.Load():
		return errors.New("the node is stopping")
	case c.awaitsSeed():
		return errSeedElsewhere
	case state.Retired:
		return ErrRetired
	case c.watchdog.stuck.Load():
		return errors.New("this node's writer is stuck in one decision")
	case leads && c.Leader() == nil && failure != nil:
		return fmt.Errorf("this node leads, but cannot commit: %w", *failure)
	case leads && c.Leader() == nil, state.Leader != raft.Leader || state.EpochBase+int32(raft.Term) != state.Epoch():
		return fmt.Errorf("node %d has been elected, and has not yet committed a write", raft.Leader)
	}
	return nil
}
