package raftnode

import (
	"cmp"
	"context"
	"fmt"

	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// whyNotReady goes through the states of a node, from the first that it can be in.
// DESIGN.md lists them.
func (n *Node) whyNotReady(s Status) string {
	obstacle, shortage := n.seeker.Obstacle(), n.space.Shortage()
	switch {
	case n.life.over():
		return context.Cause(n.life.ctx).Error()
	case s.ClusterID == "":
		return cmp.Or(obstacle, "looking for the quorum")
	case n.rivals.NotServing() != "":
		return n.rivals.NotServing()
	case shortage != "":
		return fmt.Sprintf("%v on this node: %s", ErrDiskFull, shortage)
	case s.Role == RoleUnattached:
		return "waiting to join: " + cmp.Or(obstacle, "the leader has not yet added this node")
	case s.Leader == NoNode:
		return cmp.Or(obstacle, n.seeker.NoLeader())
	case !s.CaughtUp && s.Leader != s.NodeID:
		return "catching up with the leader"
	case s.Leader != s.NodeID:
		return n.replica.LeaderTrouble(n.view.Current().Term)
	}
	return n.whyLeaderNotReady(s)
}

func (n *Node) whyLeaderNotReady(s Status) string {
	l := n.role.Current()
	if l == nil {
		return n.seeker.NoLeader() // it has resigned this moment
	}
	if trouble := l.Trouble(); trouble != "" || s.CaughtUp {
		return trouble
	}
	return "this node has been elected, and is applying its log"
}

// SetTrouble says why the caller could not write if this node led, or with "" that it
// could. While the node does lead, every member gives that as its reason for not being ready.
func (n *Node) SetTrouble(reason string) { n.trouble.Store(&reason) }

// notServing says what keeps a leader from writing, beside the state of its voters.
func (n *Node) notServing() string {
	reason := n.rivals.NotServing()
	if trouble := n.trouble.Load(); reason == "" && trouble != nil {
		return *trouble
	}
	return reason
}

// health is what the node tells its leader, and other voters in an election.
func (n *Node) health() wire.Health {
	return wire.Health{Slow: n.pace.Slow(), WriteTime: n.pace.WriteTime(), Shortage: n.space.Shortage(), Rival: n.rivals.InSight().Address}
}
