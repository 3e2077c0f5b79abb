package membership

import (
	"context"
	"errors"
	"fmt"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Admit takes a node one step towards the membership that it asks for.
func (mg *Manager) Admit(joiner roster.Member, req *wire.Join) (*wire.JoinReply, error) {
	if err := mg.checkFormat(joiner); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(mg.ctx, mg.cfg.Limits.DiskExchange())
	defer cancel()
	var reply wire.JoinReply
	err := mg.reconfigure(ctx, func(c *change) (err error) {
		reply, err = c.admit(joiner, req)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &reply, nil
}

func (c *change) admit(joiner roster.Member, req *wire.Join) (wire.JoinReply, error) {
	joiner.Reserved = req.Replacing // so that the vote is still owed if this disk goes too
	old, known := c.members.Find(joiner.ID)
	switch {
	case !known:
		return wire.JoinReply{}, c.put(joiner)
	case old.Disk != joiner.Disk:
		return c.replace(old, joiner, req)
	case req.Vote && !old.Voter:
		if err := c.promote(old); !errors.Is(err, ErrLagging) {
			return wire.JoinReply{}, err
		}
	}
	return wire.JoinReply{}, nil
}

// replace puts a node's new disk in the place of its old one.
func (c *change) replace(old, joiner roster.Member, req *wire.Join) (wire.JoinReply, error) {
	if c.MayBeAlive(old) {
		return wire.JoinReply{}, fmt.Errorf("node id %d is in use by a running node at %s", old.ID, old.Address)
	}
	if (old.Voter || old.Reserved) && !req.Replacing {
		// The joiner gives up any data that it has on this answer, so a deposed leader must not give it.
		return wire.JoinReply{Replacing: true}, c.Barrier(c.caller)
	}
	if err := c.remove(old); err != nil {
		return wire.JoinReply{}, err
	}
	return wire.JoinReply{}, c.put(joiner)
}

// checkFormat says why a node cannot read what the quorum writes.
func (mg *Manager) checkFormat(m roster.Member) error {
	if format := mg.cfg.Format(); !m.Profile.Reads(format) {
		return fmt.Errorf("node %d runs release %s, which reads formats up to %d, and the quorum has format %d; upgrade that node",
			m.ID, m.Profile.Release, max(m.Profile.Format, 1), format)
	}
	return nil
}
