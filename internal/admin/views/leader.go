package views

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/transport"
)

const (
	// askTimeout keeps a frozen leader from holding up the page that shows it.
	askTimeout = 2 * time.Second
	// answerLifetime bounds what any number of readers cost the leader.
	answerLifetime = 500 * time.Millisecond
)

// leaderFacts is what only the leader knows. Times travel as ages, since the
// clocks of two nodes may differ.
type leaderFacts struct {
	Members   map[int32]Progress             `json:"members"`
	Sessions  map[metadata.BrokerID]*Session `json:"sessions"`
	Fetches   map[metadata.BrokerID]*Fetch   `json:"fetches"`
	Strangers []transport.Stranger           `json:"strangers"`
	ISR       Batching                       `json:"isr"`
}

// FromLeader is part of each view that shows what only the leader knows.
type FromLeader struct {
	// LeaderError says why that part of the view is missing.
	LeaderError string `json:"leader_error,omitempty"`
}

// ownFacts returns the facts if this node leads.
func (r *Reader) ownFacts(context.Context, None) (leaderFacts, error) {
	leader := r.Controller.Leader()
	if leader == nil {
		return leaderFacts{}, request.Refuse(kerr.NotController, "Node %d is not the active controller.", r.Controller.Shared.NodeID)
	}
	s, now := r.Controller.FSM.Image().State, time.Now()
	return leaderFacts{
		Members: progressOf(r.Controller.Raft.Members(), now), Sessions: sessionsOf(leader, s, now), Fetches: fetchesOf(leader, now),
		Strangers: r.Strangers(), ISR: batchingOf(leader, now),
	}, nil
}

// lastAnswer is the outcome of asking the leader last.
type lastAnswer struct {
	mu     sync.Mutex
	leader int32
	at     time.Time
	facts  leaderFacts
	err    error
}

// facts returns the leader's facts, wherever it is. They are shared: read only.
func (r *Reader) facts(ctx context.Context) (leaderFacts, FromLeader) {
	facts, err := r.ownFacts(ctx, None{})
	if err != nil {
		facts, err = r.recentFacts(ctx)
	}
	if err != nil {
		return leaderFacts{}, FromLeader{LeaderError: err.Error()}
	}
	return facts, FromLeader{}
}

func (r *Reader) recentFacts(ctx context.Context) (leaderFacts, error) {
	leader, _, known := r.Controller.Raft.Leader()
	if !known {
		return leaderFacts{}, errors.New("no leader is known")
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

func (r *Reader) ask(ctx context.Context, leader int32) (facts leaderFacts, err error) {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	for _, m := range r.Controller.Raft.Members() {
		if m.ID != leader {
			continue
		}
		conn, err := r.Peers.Connect(ctx, m.Address)
		if err == nil {
			defer conn.Close()
			facts, err = leaderFactsCommand.Call(ctx, conn, None{})
		}
		if err != nil {
			return facts, fmt.Errorf("ask node %d, which leads: %w", leader, err)
		}
		return facts, nil
	}
	return facts, fmt.Errorf("the address of node %d, which leads, is not known", leader)
}
