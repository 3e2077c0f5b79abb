package raftnode

import (
	"fmt"

	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// Offer places a state in the history of an earlier quorum. A new quorum is
// bound to the latest that its founders offer. The zero value offers nothing.
type Offer struct {
	Epoch, End int64
	// Replica means that the founders were the voters of that quorum, and each
	// offers its own copy of the log, if it has one. What was committed is only
	// certain to be among the copies of a majority.
	Replica bool
}

func (o Offer) origin() store.Origin { return store.Origin{Epoch: o.Epoch, End: o.End} }

// Origin says whether the quorum was formed to carry on from an offer. If so,
// holder is a node that made it: this one, if it can be.
func (n *Node) Origin() (holder int32, inherits bool) {
	charter := n.store.State().Charter
	switch {
	case charter == nil || charter.Origin == store.Origin{}:
		return NoNode, false
	case charter.Origin == n.cfg.Offer.origin():
		return n.self.ID, true
	case charter.Holder == n.self.ID:
		return NoNode, true // it no longer has what it offered
	}
	return charter.Holder, true
}

// chooseOrigin writes the latest of the founders' offers into a charter.
func (n *Node) chooseOrigin(charter *store.Charter, others []contact) error {
	var replicas bool // the latest offer is one, or there is none and a node wants one
	var lacking []int32
	consider := func(id int32, offer Offer) {
		if offer.origin() == (store.Origin{}) {
			lacking = append(lacking, id)
			replicas = replicas || offer.Replica && charter.Origin == offer.origin()
		} else if offer.origin().After(charter.Origin) {
			charter.Origin, charter.Holder, replicas = offer.origin(), id, offer.Replica
		}
	}
	consider(n.self.ID, n.cfg.Offer)
	for _, c := range others {
		consider(c.ID, c.greeting.Offer)
	}
	if founders := len(others) + 1; replicas && founders-len(lacking) < majority(founders) {
		return fmt.Errorf("first voters %v have no log to import, and a majority must have one; check their directories", lacking)
	}
	return nil
}

// checkOrigin keeps a node's offer from being passed over in silence.
func (n *Node) checkOrigin(charter *store.Charter) error {
	if charter != nil && n.cfg.Offer.origin().After(charter.Origin) {
		return fmt.Errorf("%w: node %d has a state to import or restore, but its quorum was formed without it; "+
			"stop all nodes and move away the Raft directory of each", ErrMismatch, n.cfg.NodeID)
	}
	return nil
}
