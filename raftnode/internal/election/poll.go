package election

import (
	"cmp"
	"context"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// outranks prefers the more complete log, then the better disk, and then the lower node id.
func outranks(a, b wire.Standing) bool {
	if order := cmp.Or(cmp.Compare(a.LastTerm, b.LastTerm), cmp.Compare(a.LastIndex, b.LastIndex)); order != 0 {
		return order > 0
	}
	if a.Unfit != b.Unfit {
		return b.Unfit
	}
	return a.Node < b.Node
}

// Standing answers a poll.
func (e *Elector) Standing() (*wire.Standing, error) {
	s := &wire.Standing{Node: e.cfg.Self.ID, Leading: e.cfg.View.Leading(), Leaderless: e.leaderless()}
	s.Unfit = e.cfg.Health().Unfit()
	s.Electing = e.cfg.Pace.Voting() || e.cfg.Engine.ElectionProgressing()
	ctx, cancel := context.WithTimeout(e.ctx, e.cfg.Limits.Timeout)
	defer cancel()
	if s.Leaderless && e.cfg.AwaitAppends(ctx) != nil {
		return nil, engine.ErrBusy
	}
	s.LastIndex, s.LastTerm = e.cfg.Store.Last()
	return s, nil
}

// ShouldStand reports whether a majority of the voters is leaderless, with this
// node the best of those that answer.
func (e *Elector) ShouldStand() bool {
	voters := e.cfg.Engine.Latest().Voters()
	if !voters.Has(e.cfg.Self) {
		return false
	}
	own, err := e.Standing()
	if err != nil {
		return false
	}
	leaderless := 1
	for _, other := range e.poll(voters) {
		if other.Leading || outranks(other, *own) || e.waitsFor(other) {
			return false
		}
		if other.Leaderless {
			leaderless++
		}
	}
	return leaderless >= roster.Majority(len(voters))
}

// waitsFor keeps a node with a slow disk out of an election that is under way. Its
// timers are shorter than that election, so the vote would be split again and again.
// A node with a fast disk does not wait: it may well win first.
func (e *Elector) waitsFor(other wire.Standing) bool { return other.Electing && e.cfg.Pace.Slow() }

// poll asks the other voters for their standing, except a leader that is under
// suspicion. Once a majority has answered it waits only briefly for the rest.
func (e *Elector) poll(voters roster.Roster) []wire.Standing {
	limits := e.cfg.Limits
	ctx, cancel := context.WithTimeout(e.ctx, limits.Exchange())
	defer cancel()
	asked := voters.Without(e.cfg.Self.ID)
	if suspect := e.cfg.View.Current().Leader; e.cfg.View.Leaderless() < limits.Timeout {
		asked = asked.Filter(func(m roster.Member) bool { return m.ServerID() != suspect })
	}
	answers := make(chan *wire.Standing, len(asked))
	for _, voter := range asked {
		go func() {
			reply, _ := e.cfg.Peers.Call(ctx, voter.ServerID(), wire.NewPoll()) // no answer is no support
			answers <- reply.Poll
		}()
	}
	var standings []wire.Standing
	for range asked {
		select {
		case <-ctx.Done():
			return standings
		case answer := <-answers:
			if answer == nil {
				continue
			}
			standings = append(standings, *answer)
			if len(standings)+1 == roster.Majority(len(voters)) {
				time.AfterFunc(limits.Timeout/10, cancel)
			}
		}
	}
	return standings
}
