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
	// OnOtherQuorum is told the address of a node that has this cluster id and another history.
	OnOtherQuorum func(address string)
	Limits        wait.Limits
	Traffic       *meter.Traffic
}

// Dial connects to a node. The link lasts until it is closed or ctx ends. If the two
// greetings disagree, the other node's is returned with the error.
func (g *Greeter) Dial(ctx context.Context, to roster.Contact, disk uuid.UUID) (*wire.Link, *wire.Greeting, error) {
	dialling, cancel := context.WithTimeout(ctx, g.Limits.Exchange())
	defer cancel()
	conn, err := g.Connect(dialling, to.Address)
	if err != nil {
		return nil, nil, err
	}
	link := wire.NewLink(ctx, conn, g.Limits, g.Traffic)
	theirs, err := g.greet(link, to.ID, disk)
	if errors.Is(err, wire.ErrOtherQuorum) {
		g.OnOtherQuorum(to.Address)
	}
	if err != nil {
		link.Close()
		return nil, theirs, err
	}
	return link, theirs, nil
}

func (g *Greeter) greet(link *wire.Link, to int32, disk uuid.UUID) (*wire.Greeting, error) {
	ours := g.Describe()
	ours.To, ours.ToDisk = to, disk
	if err := link.SendGreeting(ours); err != nil {
		return nil, err
	}
	theirs, err := link.ReceiveGreeting()
	if err != nil {
		return nil, err
	}
	return theirs, wire.Agree(ours, theirs)
}

// Answer greets a node that has dialled this one, and returns its greeting as Dial
// does. Even a stopped node answers, so that its peers learn at once that it is gone.
func (g *Greeter) Answer(link *wire.Link) (*wire.Greeting, error) {
	theirs, err := link.ReceiveGreeting()
	if err != nil {
		return nil, err
	}
	ours := g.Describe()
	err = errors.Join(link.SendGreeting(ours), wire.Agree(theirs, ours))
	if errors.Is(err, wire.ErrOtherQuorum) {
		g.OnOtherQuorum(theirs.From.Address)
	}
	return theirs, err
}
