package election

import (
	"math"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// The library holds elections by the last configuration in a node's own log. While
// logs disagree about a change, that can leave a live majority with no leader for
// good. Sections 4.1 and 4.2.2 of the Raft dissertation give the two rules here.

// vouchFor gets a candidate past the library's check that it is a voter, if its
// log is ahead of ours: it may have become one in entries that we lack. The check
// reads the header's ID, and the vote is recorded against its Addr.
func (e *Elector) vouchFor(header *raft.RPCHeader, lastTerm, lastIndex uint64) {
	index, term := e.cfg.Store.Last()
	ahead := lastTerm > term || lastTerm == term && lastIndex > index
	if voters := e.cfg.Engine.Latest().Voters(); ahead && len(voters) > 0 {
		header.ID = []byte(voters[0].ServerID())
	}
}

// FinishRemoval has a node stand once more if its own removal is in its log alone.
// The others still need its vote, and their logs are too short to get it. The
// library resigns as soon as the removal commits.
func (e *Elector) FinishRemoval() {
	if e.cfg.View.Leaderless() < 2*e.cfg.Limits.Timeout || e.retired.Load() {
		return
	}
	term, members := e.cfg.Engine.CurrentTerm(), e.cfg.Engine.Latest()
	if members.Has(e.cfg.Self) || !e.changeUncommitted() {
		return
	}
	own := wire.Standing{Node: math.MaxInt32, Unfit: true} // which loses every tie
	own.LastIndex, own.LastTerm = e.cfg.Store.Last()
	voters := members.Voters()
	others := e.poll(voters)
	canWin := func(other wire.Standing) bool { return other.Leading || outranks(other, own) }
	if len(others) >= roster.Majority(len(voters)) && !slices.ContainsFunc(others, canWin) {
		_ = e.stand(term) // this is a periodic task, and comes back
	}
}

// changeUncommitted reports whether the log has a configuration that is not known
// to be committed.
func (e *Elector) changeUncommitted() bool {
	s := e.cfg.Store
	committed := max(e.cfg.Engine.CommitIndex(), s.Snapshot().Index)
	var entry raft.Log
	for index, _ := s.Last(); index > committed && s.Read(index, &entry) == nil; index-- {
		if entry.Type == raft.LogConfiguration {
			return true
		}
	}
	return false
}
