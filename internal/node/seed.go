package node

import (
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/recovery/backup"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
	"github.com/controllerd/controllerd/raftnode"
)

// seed is the state of an earlier quorum that this node can found a new one on.
type seed struct {
	offer raftnode.Offer
	state atomic.Pointer[metadata.State] // nil if there is none, or no more need of it
}

// findSeed loads what a restore has left, or else the KRaft log to import.
func (n *Node) findSeed() error {
	restored, err := backup.ReadFile(n.dir.SeedPath())
	if err == nil {
		n.seed.offer = raftnode.Offer{Epoch: int64(restored.EpochBase), End: int64(restored.End)}
		n.seed.state.Store(restored.State)
		n.log.Info("holding a restored state for a new quorum", "topics", restored.Counts.Topics)
		return nil
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	n.seed.offer.Replica = n.options.ImportKRaft
	files, err := n.dir.KRaftLog()
	if files == nil {
		return err
	}
	state, err := migrate.Import(files, time.Now())
	if err != nil {
		return fmt.Errorf("cannot import the KRaft log in %s, which is left as it was: %w", n.dir.Path(), err)
	}
	n.seed.offer.Epoch, n.seed.offer.End = int64(state.Inherited.Epoch), int64(state.End)
	n.seed.state.Store(state)
	n.log.Info("read the KRaft log", "epoch", state.Inherited.Epoch, "end_offset", state.End, "topics", state.Counts.Topics)
	return nil
}

// dropSeed waits until the quorum has its state, after which the seed is stale.
func (n *Node) dropSeed() {
	if n.seed.state.Load() == nil {
		return
	}
	machine := n.FSM
	for changed := machine.Changed(); machine.Image().Level() == 0; changed = machine.Changed() {
		select {
		case <-changed:
		case <-n.ctx.Done():
			return
		}
	}
	n.seed.state.Store(nil)
	if err := errors.Join(n.dir.MarkImported(), n.dir.DropSeed()); err != nil {
		n.stop(fmt.Errorf("record the takeover: %w", err))
	}
}
