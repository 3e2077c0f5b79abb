package raftnode

import (
	"math"
	"slices"

	"github.com/hashicorp/raft"
)

// The library holds elections by the last configuration in a node's own log. While
// logs disagree about a change, that can leave a live majority with no leader for
// good. Sections 4.1 and 4.2.2 of the Raft dissertation give the two rules here.

// vouchFor gets a candidate past the library's check that it is a voter, if its
// log is ahead of ours: it may have become one in entries that we lack. The check
// reads the header's ID, and the vote is recorded against its Addr.
func (n *Node) vouchFor(header *raft.RPCHeader, lastTerm, lastIndex uint64) {
	index, term := n.store.Last()
	ahead := lastTerm > term || lastTerm == term && lastIndex > index
	if voters := n.latest().voters(); ahead && len(voters) > 0 {
		header.ID = []byte(voters[0].serverID())
	}
}

// finishRemoval has a node stand once more if its own removal is in its log alone.
// The others still need its vote, and their logs are too short to get it. The
// library resigns as soon as the removal commits.
func (n *Node) finishRemoval() {
	if n.view.leaderless() < 2*n.cfg.Timeout || n.view.retiring() {
		return
	}
	term, members := n.raft.CurrentTerm(), n.latest()
	if present, _ := members.seat(n.self); present || !n.changeUncommitted() {
		return
	}
	own := standing{Node: math.MaxInt32} // which loses every tie
	own.LastIndex, own.LastTerm = n.store.Last()
	others := n.poll(members.voters())
	canWin := func(other standing) bool { return other.Leading || other.compare(own) > 0 }
	if len(others) >= majority(len(members.voters())) && !slices.ContainsFunc(others, canWin) {
		_ = n.stand(term) // the steward comes back
	}
}

// changeUncommitted reports whether the log has a configuration that is not known
// to be committed.
func (n *Node) changeUncommitted() bool {
	committed := max(n.raft.CommitIndex(), n.store.Snapshot().Index)
	var entry raft.Log
	for index, _ := n.store.Last(); index > committed && n.store.Read(index, &entry) == nil; index-- {
		if entry.Type == raft.LogConfiguration {
			return true
		}
	}
	return false
}
