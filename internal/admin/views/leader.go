package views

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

const (
	// askTimeout keeps a frozen leader from holding up the page that shows it.
	askTimeout = 2 * time.Second
	// answerLifetime bounds what any number of readers cost the leader.
	answerLifetime = 500 * time.Millisecond
)

// ownFacts returns the facts if this node leads.
func (r *Reader) ownFacts(context.Context, adminapi.None) (adminapi.LeaderFacts, error) {
	leader := r.Controller.Leader()
	if leader == nil {
		return adminapi.LeaderFacts{}, request.Refuse(kerr.NotController, "Node %d is not the active controller.", r.Rules.NodeID)
	}
	s, now := r.FSM.Image().State, time.Now()
	return adminapi.LeaderFacts{
		Members: progressOf(r.Raft.Members(), now), Sessions: sessionsOf(leader, s, now), Fetches: fetchesOf(leader, now),
		Blind: leader.Feed.Blind(s, now), Foreign: r.Foreign.List(), ISR: r.batching(leader, now),
	}, nil
}

// lastAnswer is the outcome of asking the leader last.
type lastAnswer struct {
	mu     sync.Mutex
	leader int32
	at     time.Time
	facts  adminapi.LeaderFacts
	err    error
}

// facts returns the leader's facts, wherever it is. They are shared: read only.
func (r *Reader) facts(ctx context.Context) (adminapi.LeaderFacts, adminapi.FromLeader) {
	facts, err := r.ownFacts(ctx, adminapi.None{})
	if err != nil {
		facts, err = r.recentFacts(ctx)
	}
	if err != nil {
		return adminapi.LeaderFacts{}, adminapi.FromLeader{LeaderError: err.Error()}
	}
	return facts, adminapi.FromLeader{}
}

func (r *Reader) recentFacts(ctx context.Context) (adminapi.LeaderFacts, error) {
	leader, _, known := r.Raft.Leader()
	if !known {
		return adminapi.LeaderFacts{}, errors.New("no leader is known")
	}
	last := &r.asked
	last.mu.Lock()
	defer last.mu.Unlock()
	if last.leader != leader || time.Since(last.at) > answerLifetime {
		// Other readers wait for this answer, so it outlives the one who asked.
		last.facts, last.err = r.ask(context.WithoutCancel(ctx), leader)
		last.leader, last.at = leader, time.Now()
	}
	return last.facts, last.err
}

func (r *Reader) ask(ctx context.Context, leader int32) (facts adminapi.LeaderFacts, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	for _, m := range r.Raft.Members() {
		if m.ID != leader {
			continue
		}
		conn, err := r.Peers.Connect(ctx, m.Address)
		if err == nil {
			defer conn.Close()
			facts, err = adminapi.LeaderFactsCommand.Call(ctx, conn, adminapi.None{})
		}
		if err != nil {
			return facts, fmt.Errorf("ask node %d, which leads: %w", leader, err)
		}
		return facts, nil
	}
	return facts, fmt.Errorf("the address of node %d, which leads, is not known", leader)
}
