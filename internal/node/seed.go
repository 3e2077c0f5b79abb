package node

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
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
	return n.importLog(files)
}

func (n *Node) importLog(files *kraft.Log) error {
	imported, err := migrate.Rehearse(files, time.Now())
	if err := cmp.Or(err, imported.Err()); err != nil {
		return fmt.Errorf("cannot import the KRaft log in %s, which is left as it was: %w", n.dir.Path(), err)
	}
	for _, warning := range slices.Concat(imported.Warnings, migrate.ConfigWarnings(imported.State, n.config.Schema)) {
		n.log.Warn(warning.String())
	}
	state := imported.State
	n.seed.offer.Epoch, n.seed.offer.End = int64(state.Inherited.Epoch), int64(state.End)
	n.seed.state.Store(state)
	n.logSummary("read the KRaft log", state)
	return nil
}

// logSummary logs what `controllerd migrate check` ends with.
func (n *Node) logSummary(message string, s *metadata.State) {
	summary, err := migrate.Summarize(s)
	if err != nil {
		n.log.Warn(message+", but cannot summarize it", "error", err)
		return
	}
	n.log.Info(message, append([]any{"epoch", s.Inherited.Epoch, "end_offset", s.Inherited.End}, summary.LogArgs()...)...)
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
	first := machine.Image().State
	n.seed.state.Store(nil)
	if err := errors.Join(n.dir.MarkImported(), n.dir.DropSeed()); err != nil {
		n.stop(fmt.Errorf("record the takeover: %w", err))
		return
	}
	n.logSummary("the quorum holds the state that it took over", first)
}
