package writer

import (
	"context"
	"errors"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/raftnode"
)

var (
	// ErrRetired is the state of a quorum after an export.
	ErrRetired = errors.New("the cluster has been exported to KRaft, and this quorum serves it no more")

	errSeedElsewhere = errors.New("the state to import or restore has not yet been written")
)

// awaitsSeed reports whether the quorum has yet to commit the state that it was
// formed to carry on from. Until then nothing else may be written.
func (c *Controller) awaitsSeed() bool {
	if c.FSM.Image().Level() != 0 {
		return false
	}
	_, inherits := c.Raft.Origin()
	return inherits
}

// Loaded reports whether the node's state is the cluster's, or was so lately.
func (c *Controller) Loaded() bool { return c.Raft.CaughtUp() && !c.awaitsSeed() }

// Standstill says why a quorum whose Raft is well serves nobody, or is nil.
func (c *Controller) Standstill() error {
	switch {
	case c.awaitsSeed():
		return errSeedElsewhere
	case c.FSM.Image().Retired:
		return ErrRetired
	}
	return nil
}

// plant commits the seed, whole or not at all, if the quorum awaits one. It
// comes before the Leader, whose sessions start from the state that it finds.
func (c *Controller) plant(reign *raftnode.Reign) error {
	if !c.awaitsSeed() {
		return nil
	}
	if holder, _ := c.Raft.Origin(); holder != c.Shared.NodeID {
		return errSeedElsewhere
	}
	base := c.FSM.Image()
	d := metadata.NewDraft(base.State, time.Now().UnixMilli(), c.Limits)
	for r := range c.Seed().Records() {
		d.Append(r)
	}
	if err := c.commit(reign, base, d); err != nil {
		return err
	}
	c.Shared.Log.Info("took over the cluster", "offset", d.End, "brokers", len(d.Brokers()), "topics", d.Counts.Topics, "partitions", d.Counts.Partitions)
	return nil
}

func (c *Controller) yieldToHolder(ctx context.Context) {
	holder, _ := c.Raft.Origin()
	if err := c.Raft.TransferLeadership(ctx, holder); err != nil && ctx.Err() == nil {
		c.Shared.Log.Warn("waiting for the node that holds the state to import or restore", "node", holder, "error", err)
	}
}
