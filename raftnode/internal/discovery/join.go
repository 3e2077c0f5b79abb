package discovery

import (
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
	req := &wire.Join{Vote: !state.HasVoted && (state.Replacing || s.cfg.AutoJoin), Replacing: state.Replacing}
	if s.satisfied(req) {
		return false, nil
	}
	reply, err := s.askLeader(req)
	if err == nil && reply.Replacing {
		err = s.cfg.Store.Update(store.StepMembership, func(state *store.State) { state.Replacing = true })
	}
	return true, err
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
	targets := s.cfg.configured(s.cfg.Self)
	for _, m := range s.cfg.Engine.Latest().Without(s.cfg.Self.ID) {
		if known := (roster.Contact{ID: m.ID, Address: s.cfg.Peers.Freshest(m).Address}); !slices.Contains(targets, known) {
			targets = append(targets, known)
		}
	}
	answers := s.probe(targets)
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
	return nil, fmt.Errorf("no leader is known%s", failures(answers))
}

func (s *Seeker) ask(address string, req *wire.Join) (*wire.JoinReply, error) {
	link, _, err := s.cfg.Greeter.Dial(s.ctx, roster.Contact{ID: roster.NoNode, Address: address}, uuid.UUID{})
	if err != nil {
		return nil, fmt.Errorf("the leader at %s cannot be reached: %w", address, err)
	}
	defer link.Close()
	var result wire.JoinReply
	reply, err := link.Call(&wire.Request{Join: req}, s.cfg.Limits.Exchange())
	if err := wire.Unpack(&result, reply.Join, err); err != nil {
		return nil, fmt.Errorf("the leader at %s says: %w", address, err)
	}
	return &result, nil
}
