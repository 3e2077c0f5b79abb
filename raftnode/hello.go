package raftnode

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

const wireVersion = 1

// greeting opens a connection in each direction. The library checks neither
// who sends a message nor whom it was meant for, so both ends check here.
type greeting struct {
	Version int
	From    card
	// ClusterID is empty while the sender does not know it.
	ClusterID string
	// Charter is nil while the sender is new.
	Charter *store.Charter
	// Founders are the first voters as the sender is configured.
	Founders []int32
	Offer    Offer
	// Leading is set by the leader. Others may know its address.
	Leading       bool
	LeaderAddress string
	// Stopped is set by a node that is closed or has failed.
	Stopped bool

	// To and ToDisk say whom the dialler wants. NoNode and zero mean anyone.
	To     int32
	ToDisk uuid.UUID
}

func (n *Node) greeting(to int32, disk uuid.UUID) *greeting {
	g := &greeting{
		Version: wireVersion, From: n.self, ClusterID: n.cfg.ClusterID, Charter: n.store.State().Charter,
		Founders: n.cfg.founderIDs(), Offer: n.cfg.Offer, Stopped: n.ctx.Err() != nil, To: to, ToDisk: disk,
	}
	if g.Charter != nil {
		g.ClusterID = g.Charter.ClusterID
	}
	g.Leading = n.view.tenure() != nil
	b := n.view.current()
	if leader, ok := n.peers.find(b.leader); ok && b.trusted {
		g.LeaderAddress = leader.addresses()[0]
	}
	return g
}

// agree says why the dialler and the node that answered must not talk. Both
// ends run it on the same two greetings.
func agree(dialler, answerer *greeting) error {
	a, b := dialler.From, answerer.From
	switch {
	case dialler.Version != answerer.Version:
		return fmt.Errorf("%w: node %d speaks peer protocol %d, and node %d speaks %d", ErrMismatch, a.ID, dialler.Version, b.ID, answerer.Version)
	case dialler.Stopped || answerer.Stopped:
		return errStopped
	case dialler.ClusterID != "" && answerer.ClusterID != "" && dialler.ClusterID != answerer.ClusterID:
		return fmt.Errorf("%w: node %d is in cluster %s, and node %d is in cluster %s", ErrMismatch, a.ID, dialler.ClusterID, b.ID, answerer.ClusterID)
	case dialler.Charter != nil && answerer.Charter != nil && dialler.Charter.Quorum != answerer.Charter.Quorum:
		return fmt.Errorf("%w: nodes %d and %d share a cluster id but not a history, because a quorum was formed anew or recovered; "+
			"move away the Raft directory of the one that was left behind", ErrMismatch, a.ID, b.ID)
	case dialler.To != NoNode && dialler.To != b.ID:
		return fmt.Errorf("%w: node %d dialled node %d and reached node %d", ErrMismatch, a.ID, dialler.To, b.ID)
	case !dialler.ToDisk.IsZero() && dialler.ToDisk != b.Disk:
		return fmt.Errorf("%w: node %d had disk %s, and now has disk %s", errOtherDisk, b.ID, dialler.ToDisk, b.Disk)
	}
	return nil
}

var errOtherDisk = errors.New("the disk was replaced")

// dial connects to a node and exchanges greetings. The link lasts until it is
// closed or ctx ends.
func (n *Node) dial(ctx context.Context, address string, to int32, disk uuid.UUID) (*link, *greeting, error) {
	dialling, cancel := context.WithTimeout(ctx, n.cfg.patience())
	defer cancel()
	conn, err := n.cfg.Dial(dialling, address)
	if err != nil {
		return nil, nil, err
	}
	l := newLink(ctx, conn, &n.meters)
	l.allow(n.cfg.patience())
	ours := n.greeting(to, disk)
	var theirs greeting
	if err = send(l, ours); err == nil {
		theirs, err = receive[greeting](l)
	}
	if err == nil {
		err = agree(ours, &theirs)
	}
	if err != nil {
		l.close()
		return nil, nil, err
	}
	return l, &theirs, nil
}

// ServePeer takes over an authenticated connection from another node. It
// returns when the connection has ended, and closes it.
func (n *Node) ServePeer(conn net.Conn) {
	// Even a stopped node greets, so that its peers learn at once that it is gone.
	l := newLink(context.Background(), conn, &n.meters)
	defer l.close()
	l.allow(n.cfg.patience())
	theirs, err := receive[greeting](l)
	if err != nil {
		n.log.Debug("a peer sent no greeting", "address", conn.RemoteAddr(), "error", err)
		return
	}
	ours := n.greeting(NoNode, uuid.UUID{})
	if err := errors.Join(send(l, ours), agree(&theirs, ours)); err != nil {
		n.log.Debug("refused a peer", "address", conn.RemoteAddr(), "error", err)
		return
	}
	defer context.AfterFunc(n.ctx, l.close)()
	n.peers.greeted(&theirs)
	n.inbox.serve(l, &theirs)
}
