package discovery

import (
	"fmt"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Origin is raftnode.Node.Origin.
func (s *Seeker) Origin() (holder int32, inherits bool) {
	bootstrap := s.cfg.Store.State().Bootstrap
	switch {
	case bootstrap == nil || bootstrap.Origin == store.Origin{}:
		return roster.NoNode, false
	case bootstrap.Origin == s.cfg.Offer.Origin():
		return s.cfg.Self.ID, true
	case bootstrap.Holder == s.cfg.Self.ID:
		return roster.NoNode, true // it no longer has what it offered
	}
	return bootstrap.Holder, true
}

// chooseOrigin writes the latest of the founders' offers into a bootstrap record.
func (s *Seeker) chooseOrigin(bootstrap *store.Bootstrap, others []answer) error {
	var replicas bool // the latest offer is one, or there is none and a node wants one
	var lacking []int32
	consider := func(id int32, offer wire.Offer) {
		switch origin := offer.Origin(); {
		case origin == store.Origin{}:
			lacking = append(lacking, id)
			replicas = replicas || offer.Replica && bootstrap.Origin == origin
		case origin.After(bootstrap.Origin):
			bootstrap.Origin, bootstrap.Holder = origin, id
			replicas = offer.Replica
		}
	}
	consider(s.cfg.Self.ID, s.cfg.Offer)
	for _, a := range others {
		consider(a.ID, a.greeting.Offer)
	}
	if founders := len(others) + 1; replicas && founders-len(lacking) < roster.Majority(founders) {
		return fmt.Errorf("first voters %v have no log to import, and a majority must have one; check their directories", lacking)
	}
	return nil
}

// checkOrigin keeps a node's offer from being passed over in silence.
func (s Settings) checkOrigin(node int32, bootstrap *store.Bootstrap) error {
	if s.Offer.Origin().After(bootstrap.Origin) {
		return fmt.Errorf("%w: node %d has a state to import or restore, but its quorum was formed without it; "+
			"stop all nodes and move away the Raft directory of each", wire.ErrMismatch, node)
	}
	return nil
}
