package raftnode

import (
	"errors"
	"io"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// Item is a node's snapshot, or one entry of its log.
type Item struct {
	Index, Term uint64
	// Snapshot is valid during the visit, and nil for an entry of the log.
	Snapshot io.Reader
	// Command is the data of an entry for the FSM.
	Command []byte
	// Members is set for the snapshot, and for an entry that changes them.
	Members []Member
}

// Scan visits the snapshot of a node that is not running, and then every entry
// that it still has: those that the snapshot covers, and uncommitted ones, too.
func Scan(dir string, visit func(Item) error) error {
	_, err := offline(dir, func(s *store.Store, _ roster.Roster) error {
		if meta := s.Snapshot(); meta.ID != "" {
			source, err := s.OpenSnapshot(meta.ID)
			if err != nil {
				return err
			}
			item := Item{Index: meta.Index, Term: meta.Term, Snapshot: source, Members: storedMembers(roster.Of(meta.Configuration))}
			if err := errors.Join(visit(item), source.Close()); err != nil {
				return err
			}
		}
		return scanLog(s, visit)
	})
	return err
}

func scanLog(s *store.Store, visit func(Item) error) error {
	first, last := s.Bounds()
	for index := max(first, 1); index <= last; index++ {
		var entry raft.Log
		if err := s.Read(index, &entry); err != nil {
			return err
		}
		item := Item{Index: entry.Index, Term: entry.Term}
		switch entry.Type {
		case raft.LogCommand:
			item.Command = entry.Data
		case raft.LogConfiguration:
			item.Members = storedMembers(roster.OfEntry(entry.Data))
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	return nil
}

// storedMembers describes members by what a configuration holds, without their progress.
func storedMembers(r roster.Roster) (members []Member) {
	for _, m := range r {
		members = append(members, memberOf(m))
	}
	return members
}
