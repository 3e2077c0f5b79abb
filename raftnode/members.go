package raftnode

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
)

// Member is one node of the quorum.
type Member struct {
	ID      int32
	Disk    uuid.UUID
	Address string
	Voter   bool
	Profile Profile
	// Connected means that the member is this node, or has a connection from it.
	Connected bool

	// The rest is known only on the leader.

	// Match is the last entry known to be in the member's log, and Lag is how many
	// follow it in the leader's.
	Match, Lag uint64
	// InSync means that the member answers, and keeps up with the commits.
	InSync bool
	// LastContact and LastCaughtUp are zero if there was none in this term.
	LastContact, LastCaughtUp time.Time
}

func memberOf(m roster.Member) Member {
	return Member{ID: m.ID, Disk: m.Disk, Address: m.Address, Voter: m.Voter, Profile: Profile(m.Profile)}
}

// Members returns the committed configuration, sorted by id. Until a node has
// caught up since it started, that is the last one that it has stored.
func (n *Node) Members() []Member {
	members, l := n.knownMembers(), n.role.Current()
	list := make([]Member, len(members))
	for i, m := range members {
		member := memberOf(n.peers.Freshest(m))
		member.Connected = n.peers.Connected(m)
		if l != nil {
			progress, last := l.Progress(m), n.engine.LastIndex()
			member.Match = min(progress.Match, last)
			member.Lag = last - member.Match
			member.InSync = l.InSync(m)
			member.LastContact, member.LastCaughtUp = progress.Contact, progress.CaughtUp
		}
		list[i] = member
	}
	return list
}

func (n *Node) knownMembers() roster.Roster {
	if n.machine.CaughtUp() {
		return n.machine.Committed()
	}
	return n.engine.Latest()
}

// Format returns the highest entry format that every member reads. A member
// that is down counts with what it last said.
func (n *Node) Format() int {
	format := n.self.Profile.Format
	for _, m := range n.engine.Latest() {
		format = min(format, n.peers.Freshest(m).Profile.Format)
	}
	return format
}

// AddVoter gives a vote to a node that has joined as a non-voter. It waits a
// moment for the node to catch up, and otherwise returns ErrLagging.
func (n *Node) AddVoter(ctx context.Context, id int32) error { return n.members.AddVoter(ctx, id) }

// RemoveVoter takes a voter out of the quorum, even the leader. If the node goes
// on running it becomes a non-voter, and only AddVoter gives it a vote again.
func (n *Node) RemoveVoter(ctx context.Context, id int32) error {
	return n.members.RemoveVoter(ctx, id)
}

// SafeToStop returns nil if the quorum would go on committing without a node.
// Only the leader can tell.
func (n *Node) SafeToStop(id int32) error { return n.members.SafeToStop(id) }

// TransferLeadership hands leadership to a voter, or with NoNode to the one with
// the best disk and log. Commits wait meanwhile, and go on if the transfer fails.
func (n *Node) TransferLeadership(ctx context.Context, id int32) error {
	return n.members.Transfer(ctx, id)
}
