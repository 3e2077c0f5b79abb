package raftnode

import (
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
	// QuorumID tells apart quorums that share a cluster id. It is empty when ClusterID is.
	QuorumID string
	Role     Role
	Term     uint64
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
	// Ready means that the node is a member that has caught up, and that as far as
	// Raft goes a write can commit. Otherwise Reason names the cause.
	Ready  bool
	Reason string
	// SlowDisk means that each of the latest writes has taken longer than Config.Timeout.
	SlowDisk bool
	// SecondQuorum describes a node of another quorum with this cluster id, while there is one.
	SecondQuorum string

	// Voters are the ids of those that [Node.Members] lists.
	Voters []int32
	// MissingVoters are in Config.Voters and have no vote, and UnlistedVoters the reverse.
	// LostVoters had a vote that no operator took away. All three are empty until the node
	// has caught up.
	MissingVoters, UnlistedVoters, LostVoters []int32
	// VoterWarnings has a sentence for each of those, with the command that mends it.
	VoterWarnings []string
}

// Status never waits for the network or for a write to the disk.
func (n *Node) Status() Status {
	state := n.store.State()
	s := Status{
		NodeID: n.self.ID, Disk: n.self.Disk, Role: n.currentRole(), Term: state.Term, Vote: NoNode,
		CommitIndex: n.engine.CommitIndex(), AppliedIndex: n.machine.Applied(), SnapshotIndex: n.store.Snapshot().Index,
		CaughtUp: n.machine.CaughtUp(), SlowDisk: n.pace.Slow(), SecondQuorum: n.rivals.InSight().Description,
	}
	if bootstrap := n.seeker.Bootstrap(); bootstrap != nil {
		s.ClusterID, s.QuorumID = bootstrap.ClusterID, bootstrap.Quorum.String()
	}
	s.compareVoters(n.knownMembers(), n.cfg.Voters)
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
