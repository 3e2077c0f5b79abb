package writer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

var errSeedElsewhere = errors.New("the state to import or restore has not yet been written")

// awaitsSeed reports whether the quorum has yet to commit the state that it was
// formed to carry on from. Until then nothing else may be written.
func (c *Controller) awaitsSeed() bool {
	if c.state().Level() != 0 {
		return false
	}
	_, inherits := c.config.Raft.Origin()
	return inherits
}

// importSeed commits the seed, whole or not at all, if the quorum awaits one. It
// comes before the Leader, whose sessions start from the state that it finds.
func (c *Controller) importSeed(log *raftLog) error {
	if !c.awaitsSeed() {
		return nil
	}
	if holder, _ := c.config.Raft.Origin(); holder != c.config.Shared.NodeID {
		return errSeedElsewhere
	}
	seed := c.config.Seed()
	d := metadata.NewDraft(log.State(), time.Now().UnixMilli(), c.config.Shared.Limits)
	d.Format = metadata.Format(log.reign.Format())
	if d.Format < seed.Format {
		return fmt.Errorf("the state to restore has format %d, and a node of this quorum reads only format %d: upgrade it", seed.Format, d.Format)
	}
	for r := range seed.Records() {
		d.Append(r)
	}
	if err := log.Commit(d); err != nil {
		return err
	}
	c.log.Info("took over the cluster",
		"offset", d.End, "brokers", len(d.Brokers()), "topics", d.Counts.Topics, "partitions", d.Counts.Partitions)
	return nil
}

func (c *Controller) yieldToHolder(ctx context.Context) {
	holder, _ := c.config.Raft.Origin()
	if err := c.config.Raft.TransferLeadership(ctx, holder); err != nil && ctx.Err() == nil {
		c.log.Warn("waiting for the node that holds the state to import or restore", "node", holder, "error", err)
	}
}
