package raftnode

import (
	"errors"
	"fmt"

	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// rejoin is the cause with which a node stops to start afresh.
type rejoin struct {
	cause string
	// quorum is the one to join. The new disk is bound to it, so that a founder does not form another.
	quorum *store.Bootstrap
	// safe is asked when nothing can change the data any more.
	safe func() bool
}

func (r *rejoin) Error() string { return fmt.Sprintf("%v: %s", ErrRejoin, r.cause) }
func (r *rejoin) Unwrap() error { return ErrRejoin }

// rejoinAsReplacement is for a disk whose place another disk has taken in the meantime.
func (n *Node) rejoinAsReplacement() {
	cause := "the quorum has replaced this disk with another, which has gone"
	n.life.stopAndClose(&rejoin{cause: cause, quorum: n.seeker.Bootstrap(), safe: func() bool { return true }}, n.Close)
}

// giveWay leaves a quorum that was never used for another.
func (n *Node) giveWay(cause string, to *store.Bootstrap) {
	holdsNothing := func() bool { return n.use() == wire.Unused && n.machine.AppliedAll() }
	if holdsNothing() {
		n.life.stopAndClose(&rejoin{cause: cause, quorum: to, safe: holdsNothing}, n.Close)
	}
}

// use says whether the node's quorum holds anything.
func (n *Node) use() wire.Use {
	switch bootstrap := n.seeker.Bootstrap(); {
	case bootstrap == nil || n.cfg.Used == nil:
		return wire.UseUnknown
	case bootstrap.Inherits() || n.cfg.Used():
		return wire.Used
	case n.machine.CaughtUp():
		return wire.Unused
	}
	return wire.UseUnknown
}

// prepare leaves an empty store in the place of a closed one.
func (r *rejoin) prepare(cfg Config, old *store.Store) error {
	if !r.safe() {
		return nil // the node decides again when it has been opened
	}
	aside, err := old.SetAside()
	if err != nil {
		return fmt.Errorf("set the Raft data in %s aside: %w", cfg.Dir, err)
	}
	cfg.Logger.Warn("set this node's Raft data aside, to join as an empty node; it can be deleted", "path", aside, "cause", r.cause)
	fresh, err := store.Open(cfg.Dir, cfg.NodeID, latestFormat, store.Unguarded)
	if err != nil {
		return err
	}
	return errors.Join(fresh.Update(store.StepBootstrap, func(state *store.State) { state.Bootstrap = r.quorum }), fresh.Close())
}
