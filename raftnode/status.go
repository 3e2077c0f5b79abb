package raftnode

import (
	"cmp"
	"context"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
)

// Role is what a node is doing in its quorum.
type Role string

// The roles, named as Kafka's metrics name them.
const (
	RoleUnattached Role = "unattached" // not a member yet
	RoleObserver   Role = "observer"   // a member without a vote
	RoleFollower   Role = "follower"
	RoleCandidate  Role = "candidate"
	RoleLeader     Role = "leader"
)

// Status is a node's account of itself. Its fields are read one after another.
type Status struct {
	NodeID int32
	Disk   uuid.UUID
	// ClusterID is empty until the node has found or formed its quorum.
	ClusterID string
	Role      Role
	Term      uint64
	// Leader and Vote are node ids, or NoNode. Vote is the vote cast in Term.
	Leader, Vote int32

	LastIndex, LastTerm uint64
	CommitIndex         uint64
	// AppliedIndex is the last entry that reached the FSM. Not every entry does,
	// so it can rest below CommitIndex.
	AppliedIndex  uint64
	SnapshotIndex uint64

	// CaughtUp means that since the node started, its FSM has reached the commit
	// index of a leader.
	CaughtUp bool
	// Ready means that the node is a member, has caught up and knows a leader.
	// Otherwise Reason says why not.
	Ready  bool
	Reason string
}

// Status never waits for the network or for a write to the disk.
func (n *Node) Status() Status {
	state := n.store.State()
	s := Status{
		NodeID: n.self.ID, Disk: n.self.Disk, ClusterID: n.ClusterID(), Role: n.currentRole(), Term: state.Term, Vote: NoNode,
		CommitIndex: n.engine.CommitIndex(), AppliedIndex: n.machine.Applied(), SnapshotIndex: n.store.Snapshot().Index,
		CaughtUp: n.machine.CaughtUp(),
	}
	s.Leader, _, _ = n.Leader()
	s.LastIndex, s.LastTerm = n.store.Last()
	if state.VoteTerm == state.Term {
		s.Vote = roster.NodeOf(state.Vote)
	}
	s.Reason = n.whyNotReady(s)
	s.Ready = s.Reason == ""
	return s
}

func (n *Node) currentRole() Role {
	members := n.engine.Latest()
	switch state := n.engine.State(); {
	case !members.Has(n.self) || n.life.over():
		return RoleUnattached
	case state == raft.Leader:
		return RoleLeader
	case !members.HasVoter(n.self):
		return RoleObserver
	case state == raft.Candidate:
		return RoleCandidate
	}
	return RoleFollower
}

func (n *Node) whyNotReady(s Status) string {
	switch obstacle := n.seeker.Obstacle(); {
	case n.life.over():
		return context.Cause(n.life.ctx).Error()
	case s.ClusterID == "":
		return cmp.Or(obstacle, "looking for the quorum")
	case s.Role == RoleUnattached && obstacle != "":
		return "waiting to join: " + obstacle
	case s.Role == RoleUnattached:
		return "waiting to join"
	case s.Leader == NoNode:
		return cmp.Or(obstacle, "no leader is known")
	case !s.CaughtUp:
		return "catching up with the leader"
	}
	return ""
}
