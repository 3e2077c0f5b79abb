package raftnode

import (
	"context"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Member is one node of the quorum.
type Member struct {
	ID      int32
	Disk    uuid.UUID
	Address string
	Voter   bool
	Profile Profile

	// The rest is known only on the leader.

	// Match is the last entry known to be in the member's log, and Lag is how many
	// follow it in the leader's.
	Match, Lag uint64
	// InSync means that the member answers, and keeps up with the commits.
	InSync bool
	// LastContact and LastCaughtUp are zero if there was none in this term.
	LastContact, LastCaughtUp time.Time
}

// Members returns the committed configuration, sorted by id. Until a node has
// caught up since it started, that is the last one that it has stored.
func (n *Node) Members() []Member {
	members := n.committed()
	if !n.machine.caughtUp.Load() {
		members = n.latest()
	}
	t := n.view.tenure()
	list := make([]Member, len(members))
	for i, m := range members {
		c := n.peers.freshest(m)
		list[i] = Member{ID: m.ID, Disk: m.Disk, Address: c.Address, Voter: m.voter, Profile: c.Profile}
		if t != nil {
			t.describe(m, &list[i])
		}
	}
	return list
}

func (n *Node) committed() roster {
	if members := n.machine.committed.Load(); members != nil {
		return *members
	}
	return nil
}

func (t *tenure) describe(m member, into *Member) {
	last, now := t.node.raft.LastIndex(), time.Now()
	var p progress
	if m.serverID() == t.node.self.serverID() {
		p = progress{match: last, contact: now, current: now}
	} else if f, err := t.follower(m.serverID()); err == nil {
		p = f.progress()
	}
	into.Match, into.Lag, into.InSync = min(p.match, last), last-min(p.match, last), t.inSync(m)
	into.LastContact, into.LastCaughtUp = p.contact, p.current
}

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
		NodeID: n.self.ID, Disk: n.self.Disk, ClusterID: n.ClusterID(), Role: n.role(), Term: state.Term, Vote: NoNode,
		CommitIndex: n.raft.CommitIndex(), AppliedIndex: n.machine.applied.Load(), SnapshotIndex: n.store.Snapshot().Index,
		CaughtUp: n.machine.caughtUp.Load(),
	}
	s.Leader, _, _ = n.Leader()
	s.LastIndex, s.LastTerm = n.store.Last()
	if state.VoteTerm == state.Term {
		s.Vote = nodeOf(state.Vote)
	}
	s.Reason = n.whyNotReady(s)
	s.Ready = s.Reason == ""
	return s
}

// ClusterID is empty until the node has found or formed its quorum.
func (n *Node) ClusterID() string {
	if charter := n.charter.Load(); charter != nil {
		return charter.ClusterID
	}
	return ""
}

// CaughtUp is the field of that name in [Status], at the cost of one load.
func (n *Node) CaughtUp() bool { return n.machine.caughtUp.Load() }

func (n *Node) role() Role {
	present, voter := n.latest().seat(n.self)
	switch state := n.raft.State(); {
	case !present || n.ctx.Err() != nil:
		return RoleUnattached
	case state == raft.Leader:
		return RoleLeader
	case !voter:
		return RoleObserver
	case state == raft.Candidate:
		return RoleCandidate
	}
	return RoleFollower
}

func (n *Node) whyNotReady(s Status) string {
	explain := func(prefix, fallback string) string {
		if o := n.obstacle.Load(); o != nil {
			return prefix + o.text
		}
		return fallback
	}
	switch {
	case n.ctx.Err() != nil:
		return context.Cause(n.ctx).Error()
	case s.ClusterID == "":
		return explain("", "looking for the quorum")
	case s.Role == RoleUnattached:
		return explain("waiting to join: ", "waiting to join")
	case s.Leader == NoNode:
		return explain("", "no leader is known")
	case !s.CaughtUp:
		return "catching up with the leader"
	}
	return ""
}
