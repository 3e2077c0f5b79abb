package raftnode

import (
	"context"
	"fmt"
)

// TransferLeadership hands leadership to a voter, or with NoNode to the one
// furthest ahead. Commits wait meanwhile, and go on if the transfer fails.
//
// It does not use the library's transfer, which fails the commits that meet it
// and can leave the node refusing writes for good.
func (n *Node) TransferLeadership(ctx context.Context, id int32) error {
	return n.reconfigure(ctx, func(c *change) error {
		if id == n.self.ID {
			return nil
		}
		if m, _ := c.members.find(id); id != NoNode && !m.voter {
			return fmt.Errorf("%w: node %d", ErrUnknownVoter, id)
		}
		var next member
		found := c.wait(func() (ok bool) {
			if id == NoNode {
				next, ok = c.successor()
				return ok
			}
			next, _ = c.members.find(id)
			return c.inSync(next)
		})
		if !found {
			return fmt.Errorf("%w: no voter can take over", ErrLagging)
		}
		return c.handOver(ctx, next)
	})
}

// successor picks the voter in sync that is furthest ahead.
func (c *change) successor() (best member, ok bool) {
	var furthest uint64
	for _, m := range c.members.voters().without(c.node.self.ID) {
		if f, err := c.follower(m.serverID()); err == nil && f.inSync() && f.progress().match > furthest {
			best, furthest, ok = m, f.progress().match, true
		}
	}
	return best, ok
}

func (c *change) handOver(ctx context.Context, next member) error {
	n := c.node
	f, err := c.follower(next.serverID())
	if err != nil {
		return err
	}
	if err := n.writing.take(c.caller); err != nil {
		return err
	}
	defer n.writing.release()
	if !c.wait(func() bool { return f.progress().match >= n.raft.LastIndex() }) {
		return fmt.Errorf("%w: node %d", ErrLagging, next.ID)
	}
	ctx, cancel := context.WithTimeout(ctx, 4*n.cfg.Timeout)
	defer cancel()
	err = await(ctx, func() error {
		_, err := n.peers.call(ctx, next.serverID(), &request{Succeed: &succeedRequest{Term: c.term}})
		return err
	})
	if err != nil {
		return fmt.Errorf("%w: node %d did not take over: %w", ErrLagging, next.ID, err)
	}
	// Stay until the successor has won: it may need this node's vote.
	for {
		changed := n.changed.Next()
		if leader, term, ok := n.Leader(); ok && term > c.term {
			if leader != next.ID {
				return fmt.Errorf("%w: node %d won the election in place of node %d", ErrLagging, leader, next.ID)
			}
			return nil
		}
		if !pause(ctx, n.cfg.Timeout, changed) {
			return fmt.Errorf("%w: node %d did not win its election in time", ErrLagging, next.ID)
		}
	}
}
