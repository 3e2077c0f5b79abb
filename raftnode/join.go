package raftnode

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// joinRequest asks the leader for the next step towards membership. The joiner
// repeats it until it is where it wants to be, so the leader keeps no state.
type joinRequest struct {
	// Vote asks for a voter's seat.
	Vote bool
	// Heir says that the joiner has stored its claim to a lost disk's seat.
	Heir bool
}

type joinReply struct {
	// Heir tells the joiner to store that claim, and ask again.
	Heir bool
}

// belong finds the node's quorum, and then keeps the node a member of it.
func (n *Node) belong() {
	for delay := time.Duration(0); n.ctx.Err() == nil; {
		wake := n.changed.Next()
		if n.charter.Load() == nil {
			wake = n.peers.arrived.Next()
		}
		busy, err := n.seek()
		if delay = min(2*delay+time.Millisecond, n.cfg.Timeout); !busy {
			delay = 0
		}
		n.report(err, delay == n.cfg.Timeout)
		if busy {
			pause(n.ctx, delay, wake)
		} else {
			pause(n.ctx, n.cfg.Timeout, wake)
		}
	}
}

// report keeps the obstacle for Status, and logs one that has lasted, once.
func (n *Node) report(err error, lasting bool) {
	if err == nil {
		n.obstacle.Store(nil)
		return
	}
	next := &obstacle{text: err.Error(), logged: lasting}
	if last := n.obstacle.Swap(next); lasting && n.ctx.Err() == nil && (last == nil || *last != *next) {
		n.log.Warn("not yet part of a working quorum", "reason", next.text)
	}
}

type obstacle struct {
	text   string
	logged bool
}

// seek takes one step, and reports whether more are needed.
func (n *Node) seek() (busy bool, err error) {
	if n.charter.Load() == nil {
		charter, err := n.findCharter()
		if err == nil {
			err = n.adopt(charter)
		}
		return true, err
	}
	state := n.store.State()
	present, voter := n.latest().seat(n.self)
	if _, seated := n.committed().seat(n.self); seated && (state.Heir || !state.HasVoted) {
		return true, n.store.Update("seat", func(state *store.State) { state.Heir, state.HasVoted = false, true })
	}
	req := &joinRequest{Vote: !state.HasVoted && (state.Heir || n.cfg.AutoJoin), Heir: state.Heir}
	// A member that hears no leader may have been removed while it was away.
	if present && (voter || !req.Vote) && n.view.leaderless() < n.cfg.silence() || n.view.tenure() != nil {
		return false, nil
	}
	answer, err := n.askLeader(req)
	if err == nil && answer.Heir {
		err = n.store.Update("seat", func(state *store.State) { state.Heir = true })
	}
	return true, err
}

// askLeader sends a join request to the leader, if anyone knows where it is.
func (n *Node) askLeader(req *joinRequest) (*joinReply, error) {
	targets := n.acquaintances()
	for _, m := range n.latest().without(n.self.ID) {
		if known := (Peer{ID: m.ID, Address: n.peers.freshest(m).Address}); !slices.Contains(targets, known) {
			targets = append(targets, known)
		}
	}
	contacts := n.survey(targets)
	for _, c := range contacts {
		if c.err == nil && c.greeting.Leading {
			return n.join(c.Address, req)
		}
	}
	for _, c := range contacts {
		if c.err == nil && c.greeting.LeaderAddress != "" {
			return n.join(c.greeting.LeaderAddress, req)
		}
	}
	return nil, fmt.Errorf("no leader is known%s", troubles(contacts))
}

func (n *Node) join(address string, req *joinRequest) (*joinReply, error) {
	l, _, err := n.dial(n.ctx, address, NoNode, uuid.UUID{})
	if err != nil {
		return nil, fmt.Errorf("the leader at %s cannot be reached: %w", address, err)
	}
	defer l.close()
	var result joinReply
	answer, err := l.call(&request{Join: req}, n.cfg.patience())
	if err := unpack(&result, answer.Join, err); err != nil {
		return nil, fmt.Errorf("the leader at %s says: %w", address, err)
	}
	return &result, nil
}

// admit is the leader's side of a join request.
func (n *Node) admit(joiner card, req *joinRequest) (*joinReply, error) {
	if err := n.checkFormat(joiner); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(n.ctx, n.cfg.patience())
	defer cancel()
	var answer joinReply
	err := n.reconfigure(ctx, func(c *change) error {
		old, known := c.members.find(joiner.ID)
		switch {
		case !known:
			return c.put(member{card: joiner})
		case old.Disk != joiner.Disk:
			if c.alive(old) {
				return fmt.Errorf("node id %d is in use by a running node at %s", old.ID, old.Address)
			}
			if answer.Heir = (old.voter || old.Reserved) && !req.Heir; answer.Heir {
				return nil
			}
			if err := c.remove(old); err != nil {
				return err
			}
			return c.put(member{card: joiner})
		case req.Vote && !old.voter:
			if err := c.promote(old); !errors.Is(err, ErrLagging) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &answer, nil
}

// checkFormat says why a node cannot read what the quorum writes.
func (n *Node) checkFormat(c card) error {
	if format := n.cfg.Format(); c.Profile.format() < format {
		return fmt.Errorf("node %d runs release %s, which reads formats up to %d, and the quorum has format %d; upgrade that node",
			c.ID, c.Profile.Release, c.Profile.format(), format)
	}
	return nil
}
