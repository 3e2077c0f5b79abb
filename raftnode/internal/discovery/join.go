package discovery

import (
	"errors"
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// join takes one step towards membership, and reports whether more are needed.
func (s *Seeker) join() (busy bool, err error) {
	state := s.cfg.Store.State()
	if s.cfg.Machine.Committed().HasVoter(s.cfg.Self) && (state.Replacing || !state.HasVoted) {
		return true, s.cfg.Store.Update(store.StepMembership, func(state *store.State) { state.Replacing, state.HasVoted = false, true })
	}
	req := &wire.Join{Vote: !state.HasVoted && (state.Replacing || s.cfg.AutoJoin), Replacing: state.Replacing && !state.HasVoted}
	if s.satisfied(req) {
		return false, nil
	}
	reply, err := s.askLeader(req)
	if err != nil || !reply.Replacing {
		return true, err
	}
	// Only an empty disk can stand in for a lost one. The log of one that was a member
	// says that it votes, long before it has caught up.
	if last, _ := s.cfg.Store.Last(); last != 0 || state.HasVoted {
		s.cfg.OnReplaced()
		return true, nil
	}
	return true, s.cfg.Store.Update(store.StepMembership, func(state *store.State) { state.Replacing = true })
}

// satisfied reports whether the node has what it would ask for.
func (s *Seeker) satisfied(req *wire.Join) bool {
	self, members := s.cfg.Self, s.cfg.Engine.Latest()
	switch {
	case s.cfg.View.Leading():
		return true
	case s.cfg.View.Leaderless() >= s.cfg.Limits.Silence():
		return false // it may have been removed while it was away
	case req.Vote:
		return members.HasVoter(self)
	}
	return members.Has(self)
}

// askLeader sends a join request to the leader, if anyone knows where it is.
func (s *Seeker) askLeader(req *wire.Join) (*wire.JoinReply, error) {
	answers := s.probe(s.whomToAsk())
	for _, a := range answers {
		if a.err == nil && a.greeting.Leading {
			return s.ask(a.Address, req)
		}
	}
	for _, a := range answers {
		if a.err == nil && a.greeting.LeaderAddress != "" {
			return s.ask(a.greeting.LeaderAddress, req)
		}
	}
	return nil, errors.New(s.NoLeader() + failures(answers))
}

func (s *Seeker) whomToAsk() roster.Contacts {
	targets := s.cfg.configured(s.cfg.Self)
	add := func(c roster.Contact) {
		if c.ID != s.cfg.Self.ID && !slices.Contains(targets, c) {
			targets = append(targets, c)
		}
	}
	for _, m := range s.cfg.Engine.Latest() {
		add(roster.Contact{ID: m.ID, Address: s.cfg.Peers.Freshest(m).Address})
	}
	if caller := s.caller.Load(); caller != nil {
		add(*caller)
	}
	return targets
}

// NoLeader says that there is no leader, and which voters are missing for an election.
func (s *Seeker) NoLeader() string {
	voters := s.cfg.Engine.Latest().Voters()
	missing := voters.Filter(func(m roster.Member) bool { return !s.cfg.Peers.Connected(m) })
	if len(missing) == 0 {
		return "no leader is known"
	}
	return fmt.Sprintf("no leader is known: an election needs %d of the %d voters, and voters %v are missing",
		roster.Majority(len(voters)), len(voters), missing.IDs())
}

func (s *Seeker) ask(address string, req *wire.Join) (*wire.JoinReply, error) {
	link, _, err := s.cfg.Greeter.Dial(s.ctx, roster.Contact{ID: roster.NoNode, Address: address}, uuid.UUID{})
	if err != nil {
		return nil, fmt.Errorf("the leader at %s %s", address, explain(err))
	}
	defer link.Close()
	var result wire.JoinReply
	reply, err := link.Call(&wire.Request{Join: req}, nil)
	switch err := wire.Unpack(&result, reply.Join, err); {
	case errors.As(err, new(wire.Refusal)):
		return nil, fmt.Errorf("the leader at %s says: %w", address, err)
	case err != nil:
		return nil, fmt.Errorf("the leader at %s %s", address, explain(err))
	}
	return &result, nil
}
