package raftnode

import (
	"context"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// Node 3 sleeps while nodes 4 and 5 become voters. The three are a majority.
func TestVoterThatMissedAChangeVotesForTheNewcomers(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, nil)
	c.kill(3)
	for _, id := range []int32{4, 5} {
		c.start(id, seeded, func(cfg *Config) { cfg.AutoJoin = true })
	}
	c.votersAre(1, 2, 3, 4, 5)
	c.commit("a")
	c.holds("a")
	c.kill(1, 2, 4, 5)
	for _, id := range []int32{4, 5} {
		c.start(id, seeded).elector.Retire() // which leaves the election, with its pre-vote, to the library
	}
	c.start(3)
	c.commit("b")
	c.holds("a", "b")
}

// The removal of node 1 reached only its own log, which is now the longest.
func TestVoterWhoseRemovalNeverCommittedSeesItThrough(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, nil)
	c.commit("a")
	c.holds("a")
	c.kill(1, 2)
	other, err := Inspect(c.dirOf(2))
	must(t, err)
	_, err = offline(c.dirOf(1), func(s *store.Store, members roster.Roster) error {
		last, _ := s.Last()
		term := max(s.State().Term, other.LastTerm) + 1
		must(t, s.Update("term", func(state *store.State) { state.Term = term }))
		return s.Append([]*raft.Log{{
			Index: last + 1, Term: term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(members.Without(1).Configuration()),
		}})
	})
	must(t, err)
	c.start(1)
	c.start(2)
	c.commit("b", 2)
	c.votersAre(2)
	c.holds("a", "b")
}

// The library asks for votes for as long as a partition lasts, and faster than
// the requests to a silent peer time out.
func TestRequestsDoNotPileUpBehindASilentPeer(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 2, nil)
	id := c.node(2).self.ServerID()
	p, _ := c.node(1).peers.Find(id)
	must(t, p.Control.Take(t.Context()))
	defer p.Control.Release()
	failed := make(chan error, 1)
	go func() {
		failed <- c.node(1).elector.RequestPreVote(id, new(raft.RequestPreVoteRequest), new(raft.RequestPreVoteResponse))
	}()
	ctx, cancel := context.WithTimeout(t.Context(), testDeadline)
	defer cancel()
	wantError(t, wait.For(ctx, func() error { return <-failed }), context.DeadlineExceeded)
	must(t, ctx.Err())
}
