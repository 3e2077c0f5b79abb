// Package peer keeps a node's connections to the other members of its quorum.
package peer

import (
	"context"
	"errors"
	"net"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/meter"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Greeter turns connections into links, by an exchange of greetings.
type Greeter struct {
	Connect func(ctx context.Context, address string) (net.Conn, error)
	// Describe returns what this node says of itself at present.
	Describe func() *wire.Greeting
	Limits   wait.Limits
	Traffic  *meter.Traffic
}

// Dial connects to a node. The link lasts until it is closed or ctx ends.
func (g *Greeter) Dial(ctx context.Context, to roster.Contact, disk uuid.UUID) (*wire.Link, *wire.Greeting, error) {
	dialling, cancel := context.WithTimeout(ctx, g.Limits.Exchange())
	defer cancel()
	conn, err := g.Connect(dialling, to.Address)
	if err != nil {
		return nil, nil, err
	}
	link := wire.NewLink(ctx, conn, g.Traffic)
	ours := g.Describe()
	ours.To, ours.ToDisk = to.ID, disk
	theirs, err := g.greet(link, ours)
	if err != nil {
		link.Close()
		return nil, nil, err
	}
	return link, theirs, nil
}

func (g *Greeter) greet(link *wire.Link, ours *wire.Greeting) (*wire.Greeting, error) {
	link.Allow(g.Limits.Exchange())
	if err := wire.Send(link, ours); err != nil {
		return nil, err
	}
	theirs, err := wire.Receive[wire.Greeting](link)
	if err != nil {
		return nil, err
	}
	return &theirs, wire.Agree(ours, &theirs)
}

// Answer greets a node that has dialled this one. Even a stopped node does, so
// that its peers learn at once that it is gone.
func (g *Greeter) Answer(link *wire.Link) (*wire.Greeting, error) {
	link.Allow(g.Limits.Exchange())
	theirs, err := wire.Receive[wire.Greeting](link)
	if err != nil {
		return nil, err
	}
	ours := g.Describe()
	return &theirs, errors.Join(wire.Send(link, ours), wire.Agree(&theirs, ours))
}
