package dev

import (
	"context"
	"fmt"
	"sync"
)

// Kind is what a member is.
type Kind string

// The kinds.
const (
	KindController Kind = "controller"
	KindSimulated  Kind = "simulated broker"
	KindStock      Kind = "Kafka broker"
)

// Member describes a controller or a broker.
type Member struct {
	ID      int32  `json:"id"`
	Kind    Kind   `json:"kind"`
	Address string `json:"address"`
	HTTP    string `json:"http,omitempty"` // a URL
	Running bool   `json:"running"`
}

// Action is what can be done to a member.
type Action string

// The actions. Each returns once it has taken effect, and is harmless to repeat.
const (
	ActionStart Action = "start"
	ActionStop  Action = "stop" // cleanly, as by SIGTERM
	ActionKill  Action = "kill"
)

// server is how one kind of member is run.
type server interface {
	// launch and awaitReady are the two halves of a start.
	launch(context.Context) error
	awaitReady(context.Context) error
	Stop(context.Context) error
	Kill()
	Running() bool
}

type member struct {
	Member
	server   server
	changing sync.Mutex
}

func (m *member) describe() Member {
	described := m.Member
	described.Running = m.server.Running()
	return described
}

func (m *member) do(ctx context.Context, action Action) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// The wait holds no lock: a broker that waits for a quorum can be killed.
	if err = m.change(ctx, action); err == nil && action == ActionStart {
		err = m.server.awaitReady(ctx)
	}
	if err != nil {
		return fmt.Errorf("%s %s %d: %w", action, m.Kind, m.ID, err)
	}
	return nil
}

func (m *member) change(ctx context.Context, action Action) error {
	m.changing.Lock()
	defer m.changing.Unlock()
	switch running := m.server.Running(); {
	case action == ActionStart && !running:
		return m.server.launch(ctx)
	case action == ActionStop && running:
		return m.server.Stop(ctx)
	case action == ActionKill:
		m.server.Kill()
	}
	return nil
}

func (m *member) kill() { _ = m.change(context.Background(), ActionKill) }
