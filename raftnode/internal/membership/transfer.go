package membership

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Transfer is raftnode.Node.TransferLeadership. It does not use the library's
// transfer, which fails the commits that meet it, and can leave the node refusing
// writes for good: https://github.com/hashicorp/raft/issues/696
func (mg *Manager) Transfer(ctx context.Context, id int32) error {
	return mg.reconfigure(ctx, func(c *change) error {
		if id == mg.cfg.Self.ID {
			return nil
		}
		next, _ := c.members.Find(id)
		if id != roster.NoNode && !next.Voter {
			return fmt.Errorf("%w: node %d", ErrUnknownVoter, id)
		}
		found := c.await(func() (ok bool) {
			if id != roster.NoNode {
				return c.InSync(next)
			}
			next, ok = c.successor()
			return ok
		})
		if !found {
			return fmt.Errorf("%w: no voter can take over", ErrLagging)
		}
		return c.handOver(ctx, next)
	})
}

// successor picks the best of the voters that are in sync.
func (c *change) successor() (roster.Member, bool) {
	return bestOf(c.Leadership, c.members.Voters().Without(c.cfg.Self.ID).Filter(c.InSync))
}

// bestOf prefers a disk with room, then one that is not slow, and then the longest log.
func bestOf(l *leader.Leadership, candidates roster.Roster) (best roster.Member, ok bool) {
	for _, good := range []func(roster.Member) bool{
		func(m roster.Member) bool { return l.Health(m).Shortage == "" },
		func(m roster.Member) bool { return !l.Health(m).Slow },
	} {
		if better := candidates.Filter(good); len(better) > 0 {
			candidates = better
		}
	}
	if len(candidates) == 0 {
		return roster.Member{}, false
	}
	return slices.MaxFunc(candidates, func(a, b roster.Member) int { return cmp.Compare(l.Progress(a).Match, l.Progress(b).Match) }), true
}

func (c *change) handOver(ctx context.Context, next roster.Member) error {
	resume, err := c.PauseWrites(c.caller)
	if err != nil {
		return err
	}
	defer resume()
	if !c.await(func() bool { return c.Progress(next).Match >= c.cfg.Engine.LastIndex() }) {
		return fmt.Errorf("%w: node %d", ErrLagging, next.ID)
	}
	// An election is a term and a vote on the candidate, and then on a voter. Its first heartbeat may wait for a fifth write.
	ctx, cancel := context.WithTimeout(ctx, 5*c.step())
	defer cancel()
	if err := wait.For(ctx, func() error { return c.askToTakeOver(ctx, next) }); err != nil {
		return fmt.Errorf("%w: node %d did not take over: %w", ErrLagging, next.ID, err)
	}
	return c.awaitElection(ctx, next)
}

func (c *change) askToTakeOver(ctx context.Context, next roster.Member) error {
	_, err := c.cfg.Peers.CallDisk(ctx, next.ServerID(), &wire.Request{TakeOver: &wire.TakeOver{Term: c.Term}}, nil)
	return err
}

// awaitElection stays until the successor has won: it may need this node's vote.
func (c *change) awaitElection(ctx context.Context, next roster.Member) error {
	for {
		changed := c.cfg.Changed.Next()
		if b := c.cfg.View.Current(); b.Trusted && b.Term > c.Term {
			if winner := roster.NodeOf(b.Leader); winner != next.ID {
				return fmt.Errorf("%w: node %d won the election in place of node %d", ErrLagging, winner, next.ID)
			}
			return nil
		}
		if !wait.Pause(ctx, c.cfg.Limits.Timeout, changed) {
			return fmt.Errorf("%w: node %d did not win its election in time", ErrLagging, next.ID)
		}
	}
}
