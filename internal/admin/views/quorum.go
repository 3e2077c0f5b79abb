package views

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/raftnode"
)

// Quorum never fails: it is needed most when there is no leader.
func (r *Reader) Quorum(ctx context.Context, _ adminapi.None) (adminapi.Quorum, error) {
	facts, from := r.facts(ctx)
	status := r.Raft.Status()
	view := adminapi.Quorum{Leader: status.Leader, Term: status.Term, Nodes: []adminapi.Member{}, Format: r.Format(), FromLeader: from}
	for _, m := range r.Raft.Members() {
		member := adminapi.Member{
			ID: m.ID, Address: m.Address, HTTPAddress: m.Profile.HTTPAddress, Release: m.Profile.Release,
			NewestFormat: m.Profile.Format, DirectoryID: m.Profile.Directory, Voter: m.Voter, Connected: m.Connected,
		}
		if progress, ok := facts.Members[m.ID]; ok {
			member.Progress = &progress
		}
		view.Nodes = append(view.Nodes, member)
	}
	return view, nil
}

func progressOf(members []raftnode.Member, now time.Time) map[int32]adminapi.Progress {
	progress := make(map[int32]adminapi.Progress, len(members))
	for _, m := range members {
		progress[m.ID] = adminapi.Progress{
			Match: m.Match, Lag: m.Lag, InSync: m.InSync,
			LastContactAgeMs: ageMs(m.LastContact, now), LastCaughtUpAgeMs: ageMs(m.LastCaughtUp, now),
		}
	}
	return progress
}
