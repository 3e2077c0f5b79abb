// Package membership is how the leader changes the members, and hands the
// leadership over. It makes one change at a time.
package membership

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/disk"
	"github.com/controllerd/controllerd/raftnode/internal/election"
	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// Refusals to change the membership or move the leadership.
var (
	ErrDuplicateVoter = errors.New("the node is already a voter")
	ErrUnknownVoter   = errors.New("the node is not a voter")
	ErrChangePending  = errors.New("another change of membership or leader is under way")
	ErrLagging        = errors.New("the node is unreachable or has not caught up")
	ErrNoMajority     = errors.New("the quorum would lose its majority")
)

// Config is what a Manager needs.
type Config struct {
	Self   roster.Member
	Engine *engine.Engine
	Peers  *peer.Set
	Role   *leader.Role
	View   *election.View
	Pace   *disk.Pace
	// Format is raftnode.Config.Format.
	Format func() int
	// CheckVoter is raftnode.Config.CheckVoter.
	CheckVoter func(id int32) error
	// Changed announces each change of the view.
	Changed *signal.Signal
	Limits  wait.Limits
	Log     hclog.Logger
}

// Manager makes the changes. On a follower it refuses them all.
type Manager struct {
	cfg Config
	ctx context.Context
	// changing is held while the membership or the leadership is changing.
	changing wait.Lock
	// outdated holds the members that Tidy has warned of.
	outdated map[int32]bool
}

// New returns a manager that works until ctx ends.
func New(ctx context.Context, cfg Config) *Manager {
	return &Manager{cfg: cfg, ctx: ctx, changing: wait.NewLock(), outdated: map[int32]bool{}}
}

// AddVoter is raftnode.Node.AddVoter.
func (mg *Manager) AddVoter(ctx context.Context, id int32) error {
	return mg.reconfigure(ctx, func(c *change) error {
		m, known := c.members.Find(id)
		switch {
		case !known:
			return fmt.Errorf("%w: node %d has not joined; start it with the address of this quorum", ErrLagging, id)
		case m.Voter:
			return fmt.Errorf("%w: node %d", ErrDuplicateVoter, id)
		}
		c.await(func() bool { return c.InSync(m) })
		return c.promote(m)
	})
}

// RemoveVoter is raftnode.Node.RemoveVoter.
func (mg *Manager) RemoveVoter(ctx context.Context, id int32) error {
	return mg.reconfigure(ctx, func(c *change) error {
		m, known := c.members.Find(id)
		if !known || !m.Voter && !m.Reserved {
			return fmt.Errorf("%w: node %d", ErrUnknownVoter, id)
		}
		if err := c.remove(m); err != nil || id != mg.cfg.Self.ID {
			return err
		}
		if next, ok := c.successor(); ok {
			_ = c.askToTakeOver(ctx, next) // the change has committed either way, and this only saves the others a timeout
		}
		return nil
	})
}

// SafeToStop is raftnode.Node.SafeToStop.
func (mg *Manager) SafeToStop(id int32) error {
	l := mg.cfg.Role.Current()
	if l == nil {
		return leader.ErrNotLeader
	}
	members := mg.cfg.Engine.Latest()
	m, known := members.Find(id)
	switch {
	case !known:
		return fmt.Errorf("%w: node %d is not a member", ErrUnknownVoter, id)
	case !m.Voter:
		return nil
	}
	return checkMajority(l, members.Voters().Without(id), len(members.Voters()))
}

// checkMajority makes sure that enough of the given voters are in sync to be a
// majority in a quorum of the given size.
func checkMajority(l *leader.Leadership, voters roster.Roster, size int) error {
	if ready, need := voters.Filter(l.InSync), roster.Majority(size); len(ready) < need {
		return fmt.Errorf("%w: it needs %d voters in sync, and would have only %v", ErrNoMajority, need, ready.IDs())
	}
	return nil
}

// reconfigure runs alter, unless another change is under way.
func (mg *Manager) reconfigure(ctx context.Context, alter func(*change) error) error {
	l := mg.cfg.Role.Current()
	if l == nil {
		return leader.ErrNotLeader
	}
	caller, cancel := wait.Within(ctx, l.Context())
	defer cancel()
	err := mg.exclusively(&change{Leadership: l, cfg: &mg.cfg, node: mg.ctx, caller: caller}, alter)
	switch {
	case err != nil && l.Context().Err() != nil:
		return fmt.Errorf("%w any more, and the change may or may not take effect: %s", leader.ErrNotLeader, err.Error())
	case errors.Is(err, raft.ErrEnqueueTimeout):
		return ErrChangePending
	}
	return err
}

func (mg *Manager) exclusively(c *change, alter func(*change) error) error {
	// Changes take milliseconds, so a short wait spares the caller most retries.
	brief, cancel := context.WithTimeout(c.caller, mg.cfg.Limits.Timeout)
	defer cancel()
	if err := mg.changing.Take(brief); err != nil {
		if c.caller.Err() == nil {
			return ErrChangePending
		}
		return err
	}
	defer mg.changing.Release()
	c.await(func() bool { return c.CommitIndex() != 0 })
	c.members = mg.cfg.Engine.Latest()
	return alter(c)
}
