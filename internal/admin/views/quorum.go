package views

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/raftnode"
)

// Quorum is the nodes, and how well each keeps up.
type Quorum struct {
	Leader int32    `json:"leader"` // -1 if none is known
	Term   uint64   `json:"term"`
	Nodes  []Member `json:"nodes"`
	FromLeader
}

// Member is one node of the quorum.
type Member struct {
	ID          int32     `json:"id"`
	Address     string    `json:"address"`
	HTTPAddress string    `json:"http_address"`
	Release     string    `json:"release"`
	DirectoryID uuid.UUID `json:"directory_id"`
	Voter       bool      `json:"voter"`
	// Progress is nil if the leader could not be asked.
	Progress *Progress `json:"progress"`
}

// Progress is the leader's account of a node's log, in Raft entries.
type Progress struct {
	Match  uint64 `json:"match"`
	Lag    uint64 `json:"lag"`
	InSync bool   `json:"in_sync"`
	// The ages are nil if there was no such moment in this term.
	LastContactAgeMs  *int64 `json:"last_contact_age_ms"`
	LastCaughtUpAgeMs *int64 `json:"last_caught_up_age_ms"`
}

// Quorum never fails: it is needed most when there is no leader.
func (r *Reader) Quorum(ctx context.Context, _ None) (Quorum, error) {
	facts, from := r.facts(ctx)
	status := r.Controller.Raft.Status()
	view := Quorum{Leader: status.Leader, Term: status.Term, Nodes: []Member{}, FromLeader: from}
	for _, m := range r.Controller.Raft.Members() {
		member := Member{
			ID: m.ID, Address: m.Address, HTTPAddress: m.Profile.HTTPAddress, Release: m.Profile.Release,
			DirectoryID: m.Profile.Directory, Voter: m.Voter,
		}
		if progress, ok := facts.Members[m.ID]; ok {
			member.Progress = &progress
		}
		view.Nodes = append(view.Nodes, member)
	}
	return view, nil
}

func progressOf(members []raftnode.Member, now time.Time) map[int32]Progress {
	progress := make(map[int32]Progress, len(members))
	for _, m := range members {
		progress[m.ID] = Progress{
			Match: m.Match, Lag: m.Lag, InSync: m.InSync,
			LastContactAgeMs: ageMs(m.LastContact, now), LastCaughtUpAgeMs: ageMs(m.LastCaughtUp, now),
		}
	}
	return progress
}
