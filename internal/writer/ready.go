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
	opened := state.Leader == raft.Leader && state.EpochBase+int32(raft.Term) == state.Epoch()
	switch trouble := c.trouble(); {
	case !raft.Ready:
		return errors.New(raft.Reason)
	case c.stopped.Load():
		return errors.New("the node is stopping")
	case c.awaitsSeed():
		return errSeedElsewhere
	case state.Retired:
		return ErrRetired
	case trouble != "":
		return errors.New(trouble)
	case raft.Leader == raft.NodeID && (!opened || c.Leader() == nil):
		return errors.New("this node has been elected, and has not yet committed a write")
	case !opened:
		return fmt.Errorf("node %d has been elected, and its first write has not yet reached this node", raft.Leader)
	}
	return nil
}

// trouble says what is wrong with this node's writer, if anything. The watchdog
// passes it to Raft, so that the followers of such a leader are not ready either.
func (c *Controller) trouble() string {
	self := c.config.Shared.NodeID
	leader, _, _ := c.config.Raft.Leader()
	switch failure := c.failure.Load(); {
	case c.watchdog.stuck.Load():
		return fmt.Sprintf("on node %d, the writer is stuck in one decision", self)
	case leader == self && c.Leader() == nil && failure != nil:
		return fmt.Sprintf("node %d leads, but cannot commit: %v", self, *failure)
	}
	return ""
}
