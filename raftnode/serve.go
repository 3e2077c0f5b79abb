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
		Founders: settings.Founders.IDs(), Offer: settings.Offer, Leading: n.role.Current() != nil, Stopped: n.life.over(),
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
	link := wire.NewLink(context.Background(), conn, &n.traffic)
	defer link.Close()
	from, err := n.greeter.Answer(link)
	if err != nil {
		n.cfg.Logger.Debug("refused a peer", "address", conn.RemoteAddr(), "error", err)
		return
	}
	defer context.AfterFunc(n.life.ctx, link.Close)()
	n.peers.Greeted(from)
	for n.serveRequest(link, from) {
	}
}

// serveRequest reports whether the connection can carry another request.
func (n *Node) serveRequest(link *wire.Link, from *wire.Greeting) bool {
	link.Allow(0)
	req, err := wire.Receive[wire.Request](link)
	if err != nil {
		return false
	}
	n.traffic.RequestsReceived.Add(1)
	reply, err := n.route(link, from, &req)
	if err != nil {
		reply = wire.Reply{Error: err.Error()}
	}
	link.Allow(n.cfg.limits().Exchange())
	return !n.life.over() && wire.Send(link, &reply) == nil && req.Install == nil
}

// route gives a request to the part that answers it.
func (n *Node) route(link *wire.Link, from *wire.Greeting, req *wire.Request) (reply wire.Reply, err error) {
	if ours := n.seeker.Bootstrap(); ours == nil || from.Bootstrap == nil || from.Bootstrap.Quorum != ours.Quorum {
		return wire.Reply{}, errors.New("the two nodes are not yet in one quorum")
	}
	switch {
	case req.Append != nil && wire.IsHeartbeat(req.Append):
		reply.Append, err = n.replica.Heartbeat(req.Append)
	case req.Append != nil:
		reply.Append, err = n.replica.Append(req.Append, req.Commit)
	case req.Install != nil:
		reply.Install, err = n.replica.Install(req.Install, link.Snapshot(req.Install.Size, req.Checksum, n.cfg.limits().Exchange()))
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
	return reply, err
}
