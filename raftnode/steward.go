package raftnode

import (
	"time"

	"github.com/hashicorp/raft"
)

// forgetAfter is how long a non-voter may be away before the leader drops it.
// It joins again by itself if it returns.
const forgetAfter = 5 * time.Minute

// steward does the chores of membership. On the leader it records changed
// addresses and profiles, and forgets non-voters that are long gone.
func (n *Node) steward() {
	outdated := map[int32]bool{} // the members that have been warned of
	for pause(n.ctx, 2*n.cfg.Timeout, nil) {
		n.peers.prune(n.latest())
		t := n.view.tenure()
		if t == nil {
			n.finishRemoval()
			continue
		}
		if !n.machine.caughtUp.Load() {
			_ = t.barrier(t.ctx) // for a node on which nobody calls Lead; tried again next time
		}
		for _, m := range n.latest() {
			err := n.checkFormat(n.peers.freshest(m))
			if err != nil && !outdated[m.ID] {
				n.log.Warn("a member cannot read the quorum's data", "error", err)
			}
			outdated[m.ID] = err != nil
			if n.peers.freshest(m) != m.card || t.longGone(m) {
				if err := n.reconfigure(n.ctx, func(c *change) error { return c.tidy(m.ID) }); err != nil {
					n.log.Debug("could not update a member", "id", m.ID, "error", err)
				}
			}
		}
	}
}

func (c *change) tidy(id int32) error {
	m, known := c.members.find(id)
	switch {
	case !known:
		return nil
	case c.longGone(m):
		return c.remove(m)
	}
	m.card = c.node.peers.freshest(m)
	if m.ID == c.node.self.ID {
		return c.put(m)
	}
	return c.updateCard(m)
}

// updateCard stores a follower's new card. The library changes an address with a
// data race against that follower's replicator, so the replicator is kept inside
// our transport meanwhile.
func (c *change) updateCard(m member) error {
	f, err := c.follower(m.serverID())
	if err != nil {
		return err
	}
	f.door.Lock()
	if !c.wait(f.inside.Load) {
		f.door.Unlock()
		return ErrLagging
	}
	future := c.propose(m)
	err = c.node.inbox.flush()
	f.door.Unlock()
	if err != nil {
		return err
	}
	return c.commit(func() raft.IndexFuture { return future })
}

func (t *tenure) longGone(m member) bool {
	f, err := t.follower(m.serverID())
	return err == nil && !m.voter && !m.Reserved && min(time.Since(f.since), time.Since(f.progress().contact)) > forgetAfter
}
