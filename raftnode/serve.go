package raftnode

import (
	"context"
	"errors"
	"net"

	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// greeting returns what the node says of itself on a new connection.
func (n *Node) greeting() *wire.Greeting {
	settings := n.cfg.discovery()
	g := &wire.Greeting{
		Version: wire.Version, From: n.self, To: NoNode, ClusterID: settings.ClusterID, Bootstrap: n.store.State().Bootstrap,
		Founders: settings.Founders.IDs(), Offer: settings.Offer, Leading: n.role.Current() != nil, Stopped: n.life.over(), Use: n.use(),
	}
	if g.Bootstrap != nil {
		g.ClusterID = g.Bootstrap.ClusterID
	}
	b := n.view.Current()
	if leader, ok := n.peers.Find(b.Leader); ok && b.Trusted {
		g.LeaderAddress = leader.Addresses()[0]
	}
	return g
}

// ServePeer takes over an authenticated connection from another node. It
// returns when the connection has ended, and closes it.
func (n *Node) ServePeer(conn net.Conn) {
	link := wire.NewLink(context.Background(), conn, n.cfg.limits(), &n.traffic)
	defer link.Close()
	from, err := n.greeter.Answer(link)
	if from != nil {
		n.seeker.NoteCaller(from)
	}
	if err != nil {
		n.cfg.Logger.Debug("refused a peer", "address", conn.RemoteAddr(), "error", err)
		return
	}
	defer context.AfterFunc(n.life.ctx, link.Close)()
	n.peers.Greeted(from)
	err = link.Serve(func(req *wire.Request) (wire.Reply, error) {
		reply, err := n.route(link, from, req)
		if n.life.over() {
			return wire.Reply{}, wire.ErrStopped
		}
		return reply, err
	})
	if errors.Is(err, wire.ErrMalformed) && !n.warnedOfMalformed.Swap(true) {
		n.cfg.Logger.Warn("refused a peer's request", "peer", from.From.ID, "address", conn.RemoteAddr(), "error", err)
	}
}

// route gives a request to the part that answers it.
func (n *Node) route(link *wire.Link, from *wire.Greeting, req *wire.Request) (reply wire.Reply, err error) {
	if ours := n.seeker.Bootstrap(); ours == nil || from.Bootstrap == nil || from.Bootstrap.Quorum != ours.Quorum {
		return wire.Reply{}, errors.New("the two nodes are not yet in one quorum")
	}
	if from.From.ServerID() == n.self.ServerID() {
		return wire.Reply{}, errors.New("the two nodes have one node id and one disk id")
	}
	if req.Append != nil {
		n.replica.NoteTrouble(req.Append.Term, req.Trouble)
	}
	switch {
	case req.Append != nil && wire.IsHeartbeat(req.Append):
		reply.Append, err = n.replica.Heartbeat(req.Append)
	case req.Append != nil:
		reply.Append, err = n.replica.Append(req.Append, req.Commit)
	case req.Install != nil:
		reply.Install, err = n.replica.Install(req.Install, link.Snapshot(req.Install.Size, req.Checksum))
	case req.Vote != nil:
		reply.Vote, err = n.elector.Vote(req.Vote)
	case req.PreVote != nil:
		reply.PreVote, err = n.elector.PreVote(req.PreVote)
	case req.TakeOver != nil:
		err = n.elector.Campaign(req.TakeOver.Term)
	case req.Poll != nil:
		reply.Poll, err = n.elector.Standing()
	case req.Join != nil:
		reply.Join, err = n.members.Admit(from.From, req.Join)
	default:
		err = errors.ErrUnsupported
	}
	reply.Health = n.health()
	return reply, err
}
