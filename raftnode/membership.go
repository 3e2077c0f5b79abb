package raftnode

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
)

// AddVoter gives a vote to a node that has joined as a non-voter. It waits a
// moment for the node to catch up, and otherwise returns ErrLagging.
func (n *Node) AddVoter(ctx context.Context, id int32) error {
	return n.reconfigure(ctx, func(c *change) error {
		m, known := c.members.find(id)
		switch {
		case !known:
			return fmt.Errorf("%w: node %d has not joined; start it with the address of this quorum", ErrLagging, id)
		case m.voter:
			return fmt.Errorf("%w: node %d", ErrDuplicateVoter, id)
		}
		c.wait(func() bool { return c.inSync(m) })
		return c.promote(m)
	})
}

// RemoveVoter takes a voter out of the quorum, even the leader. If the node goes
// on running it becomes a non-voter, and only AddVoter gives it a vote again.
func (n *Node) RemoveVoter(ctx context.Context, id int32) error {
	return n.reconfigure(ctx, func(c *change) error {
		m, known := c.members.find(id)
		if !known || !m.voter && !m.Reserved {
			return fmt.Errorf("%w: node %d", ErrUnknownVoter, id)
		}
		if err := c.remove(m); err != nil || id != n.self.ID {
			return err
		}
		// The change has committed either way. This only saves the others a timeout.
		if next, ok := c.successor(); ok {
			_, _ = n.peers.call(ctx, next.serverID(), &request{Succeed: &succeedRequest{Term: c.term}})
		}
		return nil
	})
}

// SafeToStop returns nil if the quorum would go on committing without a node.
// Only the leader can tell.
func (n *Node) SafeToStop(id int32) error {
	t := n.view.tenure()
	if t == nil {
		return ErrNotLeader
	}
	members := n.latest()
	if m, known := members.find(id); !known {
		return fmt.Errorf("%w: node %d is not a member", ErrUnknownVoter, id)
	} else if !m.voter {
		return nil
	}
	return t.checkMajority(members.voters().without(id), len(members.voters()))
}

// change is the leader's exclusive right to alter the configuration.
type change struct {
	*tenure
	caller  context.Context // also ends with the tenure
	members roster
}

// reconfigure runs alter, unless another change is under way.
func (n *Node) reconfigure(ctx context.Context, alter func(*change) error) error {
	t := n.view.tenure()
	if t == nil {
		return ErrNotLeader
	}
	both, cancel := within(ctx, t.ctx)
	defer cancel()
	// Changes take milliseconds, so a short wait spares the caller most retries.
	brief, stop := context.WithTimeout(both, n.cfg.Timeout)
	defer stop()
	err := n.changing.take(brief)
	if err == nil {
		defer n.changing.release()
		c := &change{tenure: t, caller: both}
		c.wait(func() bool { return t.commitIndex() != 0 })
		c.members = n.latest()
		err = alter(c)
	} else if both.Err() == nil {
		return ErrChangePending
	}
	switch {
	case err != nil && t.ctx.Err() != nil:
		return fmt.Errorf("%w any more, and the change may or may not take effect: %s", ErrNotLeader, err.Error())
	case errors.Is(err, raft.ErrEnqueueTimeout):
		return ErrChangePending
	}
	return err
}

// wait polls for a condition for a short while, and reports whether it came.
func (c *change) wait(condition func() bool) bool {
	deadline := time.Now().Add(2 * c.node.cfg.Timeout)
	for delay := 100 * time.Microsecond; !condition(); delay = min(2*delay, 5*time.Millisecond) {
		if time.Now().After(deadline) || !pause(c.caller, delay, nil) {
			return false
		}
	}
	return true
}

// commit waits for a change of configuration. The end of the tenure does not cut
// it short, because a leader that removes itself resigns as the change commits.
func (c *change) commit(propose func() raft.IndexFuture) error {
	if err := c.caller.Err(); err != nil {
		return err
	}
	defer c.announce()
	return await(c.node.ctx, func() error { return propose().Error() })
}

// put adds a member, or gives it a vote.
func (c *change) put(m member) error {
	err := c.commit(func() raft.IndexFuture { return c.propose(m) })
	if err == nil {
		c.node.log.Info("recorded a member", "id", m.ID, "disk", m.Disk, "address", m.Address, "voter", m.voter)
	}
	return err
}

func (c *change) propose(m member) raft.IndexFuture {
	if m.voter {
		return c.node.raft.AddVoter(m.serverID(), m.encode(), 0, c.node.cfg.patience())
	}
	return c.node.raft.AddNonvoter(m.serverID(), m.encode(), 0, c.node.cfg.patience())
}

func (c *change) promote(m member) error {
	if !c.inSync(m) {
		return fmt.Errorf("%w: node %d", ErrLagging, m.ID)
	}
	voters := append(c.members.voters(), m)
	if err := c.checkMajority(voters, len(voters)); err != nil {
		return err
	}
	return c.put(member{card: m.card, voter: true})
}

func (c *change) remove(m member) error {
	rest := c.members.voters().without(m.ID)
	if len(rest) == 0 {
		return fmt.Errorf("%w: node %d is the only voter", ErrNoMajority, m.ID)
	}
	if m.voter {
		c.wait(func() bool { return c.checkMajority(rest, len(rest)) == nil })
		if err := c.checkMajority(rest, len(rest)); err != nil {
			return err
		}
	}
	err := c.commit(func() raft.IndexFuture { return c.node.raft.RemoveServer(m.serverID(), 0, c.node.cfg.patience()) })
	if err == nil {
		c.node.log.Info("removed a member", "id", m.ID, "disk", m.Disk)
	}
	return err
}

// checkMajority makes sure that enough of the given voters are in sync to be a
// majority in a quorum of the given size.
func (t *tenure) checkMajority(voters roster, size int) error {
	ready := []int32{}
	for _, m := range voters {
		if t.inSync(m) {
			ready = append(ready, m.ID)
		}
	}
	if len(ready) < majority(size) {
		return fmt.Errorf("%w: it needs %d voters in sync, and would have only %v", ErrNoMajority, majority(size), ready)
	}
	return nil
}

func (t *tenure) inSync(m member) bool {
	f, err := t.follower(m.serverID())
	return m.serverID() == t.node.self.serverID() || err == nil && f.inSync()
}

// alive errs towards yes, while the leader has not had time to find out.
func (t *tenure) alive(m member) bool {
	f, err := t.follower(m.serverID())
	if err != nil {
		return m.serverID() == t.node.self.serverID()
	}
	return f.live() || !f.progress().failing && time.Since(f.since) < t.node.cfg.silence()
}
