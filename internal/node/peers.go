package node

import (
	"context"
	"net"
	"slices"
	"sync/atomic"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/rules/registration"
	"github.com/controllerd/controllerd/raftnode"
)

// peerDialer connects to other controllers. Raft knows a member by the address of its
// first listener, and while a quorum moves to another listener that is not the same on
// all nodes. So a peer is reached on the first of our listeners that it has too.
type peerDialer struct {
	listeners []guardedListener
	raft      atomic.Pointer[raftnode.Node] // nil while Raft is opening
}

// Dial is a client.DialFunc.
func (d *peerDialer) Dial(ctx context.Context, address string) (net.Conn, error) {
	var members []raftnode.Member
	if raft := d.raft.Load(); raft != nil {
		members = raft.Members()
	}
	listener, address := d.route(members, address)
	return listener.client.Dial(ctx, address)
}

// route takes an address that no member has registered to be of our first listener.
func (d *peerDialer) route(members []raftnode.Member, address string) (guardedListener, string) {
	isAsked := func(e kraft.Endpoint) bool { return registration.Address(e) == address }
	for _, m := range members {
		peer := registration.Decode(m.Profile.Registration)
		if peer == nil || !slices.ContainsFunc(peer.Endpoints, isAsked) {
			continue
		}
		for _, l := range d.listeners {
			if e, shared := registration.Endpoint(peer, l.Name); shared && l.client != nil {
				return l, registration.Address(e)
			}
		}
	}
	return d.listeners[0], address
}
