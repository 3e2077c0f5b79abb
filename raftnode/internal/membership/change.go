package membership

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// change is the leader's exclusive right to alter the configuration.
type change struct {
	*leader.Leadership
	cfg     *Config
	node    context.Context // ends when the node stops
	caller  context.Context // ends with the caller's, or with the leadership
	members roster.Roster
}

// step is how long one step of a change may take: the timeout, and a write on the
// slowest disk among the voters that keep up.
func (c *change) step() time.Duration {
	var slowest time.Duration
	for _, m := range c.cfg.Engine.Latest().Voters().Filter(c.InSync) {
		slowest = max(slowest, c.WriteTime(m))
	}
	return c.cfg.Limits.Timeout + slowest
}

// await polls for a condition for a short while, and reports whether it came.
func (c *change) await(condition func() bool) bool {
	deadline := time.Now().Add(2 * c.step())
	for delay := 100 * time.Microsecond; !condition(); delay = min(2*delay, 5*time.Millisecond) {
		if time.Now().After(deadline) || !wait.Pause(c.caller, delay, nil) {
			return false
		}
	}
	return true
}

// commit waits for a change of configuration. The end of the leadership does not
// cut it short, because a leader that removes itself resigns as the change commits.
func (c *change) commit(propose func() raft.IndexFuture) error {
	if err := c.caller.Err(); err != nil {
		return err
	}
	defer c.Announce()
	return wait.For(c.node, func() error { return propose().Error() })
}

// put adds a member, or gives it a vote.
func (c *change) put(m roster.Member) error {
	err := c.commit(func() raft.IndexFuture { return c.propose(m) })
	return c.logRecorded(m, err)
}

func (c *change) logRecorded(m roster.Member, err error) error {
	if err == nil {
		c.cfg.Log.Info("recorded a member", "id", m.ID, "raft_disk_id", m.Disk, "address", m.Address, "voter", m.Voter)
	}
	return err
}

func (c *change) propose(m roster.Member) raft.IndexFuture {
	if m.Voter {
		return c.cfg.Engine.AddVoter(m.ServerID(), m.Encode(), 0, c.cfg.Limits.Exchange())
	}
	return c.cfg.Engine.AddNonvoter(m.ServerID(), m.Encode(), 0, c.cfg.Limits.Exchange())
}

// update stores a new description of a member. The library changes an address with
// a data race against that follower's replicator, so the replicator is kept inside
// our transport meanwhile.
func (c *change) update(m roster.Member) error {
	if m.ID == c.cfg.Self.ID {
		return c.put(m)
	}
	future, err := c.proposeWithReplicatorTrapped(m)
	if err != nil {
		return err
	}
	return c.logRecorded(m, c.commit(func() raft.IndexFuture { return future }))
}

func (c *change) proposeWithReplicatorTrapped(m roster.Member) (raft.IndexFuture, error) {
	f, err := c.Follower(m.ServerID())
	if err != nil {
		return nil, err
	}
	trapped, release := f.TrapReplicator()
	defer release()
	if !c.await(trapped) {
		return nil, ErrLagging
	}
	future := c.propose(m)
	return future, c.cfg.Engine.Flush()
}

func (c *change) promote(m roster.Member) error {
	if c.cfg.CheckVoter != nil && !m.Reserved {
		if err := c.cfg.CheckVoter(m.ID); err != nil {
			return err
		}
	}
	if !c.InSync(m) {
		return fmt.Errorf("%w: node %d", ErrLagging, m.ID)
	}
	voters := append(c.members.Voters().Without(m.ID), m)
	if err := checkMajority(c.Leadership, voters, len(voters)); err != nil {
		return err
	}
	stored, _ := c.members.Find(m.ID)
	m.Voter, m.Reserved = true, false
	if m.Encode() != stored.Encode() {
		return c.update(m)
	}
	return c.put(m)
}

// suspend takes a vote away until the member has caught up. It is marked first, so
// that any later leader knows that the vote is owed. If the others are no majority
// without it, it keeps its vote: catching it up is then the only way on.
func (c *change) suspend(m roster.Member) error {
	rest := c.members.Voters().Without(m.ID)
	if err := checkMajority(c.Leadership, rest, len(rest)); err != nil {
		return err
	}
	if !m.Reserved {
		m.Reserved = true
		if err := c.update(m); err != nil || c.InSync(m) {
			return err
		}
	}
	err := c.commit(func() raft.IndexFuture { return c.cfg.Engine.DemoteVoter(m.ServerID(), 0, c.cfg.Limits.Exchange()) })
	if err == nil {
		c.cfg.Log.Warn("took a member's vote away until it has caught up", "id", m.ID)
	}
	return err
}

func (c *change) remove(m roster.Member) error {
	rest := c.members.Voters().Without(m.ID)
	if len(rest) == 0 {
		return fmt.Errorf("%w: node %d is the only voter", ErrNoMajority, m.ID)
	}
	if m.Voter {
		c.await(func() bool { return checkMajority(c.Leadership, rest, len(rest)) == nil })
		if err := checkMajority(c.Leadership, rest, len(rest)); err != nil {
			return err
		}
	}
	err := c.commit(func() raft.IndexFuture { return c.cfg.Engine.RemoveServer(m.ServerID(), 0, c.cfg.Limits.Exchange()) })
	if err == nil {
		c.cfg.Log.Info("removed a member", "id", m.ID, "raft_disk_id", m.Disk)
	}
	return err
}
