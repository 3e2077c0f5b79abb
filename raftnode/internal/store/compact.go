package store

import (
	"errors"
	"os"

	"github.com/hashicorp/raft"
)

const (
	// slackBytes is the free space that the file may keep for reuse. bbolt never
	// shrinks a file, and every page of it that was read counts as resident
	// memory, so a file with more is written afresh.
	slackBytes = 8 << 20
	// maxRewriteBytes bounds the copying, during which appends wait.
	maxRewriteBytes = 8 << 20
)

// BytesAfter returns the size of the entries that follow index.
func (s *Store) BytesAfter(index uint64) int64 { return s.extent.bytesAfter(index) }

// Tail returns where the longest tail of the log within size bytes starts.
func (s *Store) Tail(size int64) uint64 { return s.extent.tail(size) }

// Compact removes the entries before index, as far as the snapshot covers them.
// The snapshot's own last entry stays, to show that the log continues it.
func (s *Store) Compact(index uint64) error {
	index = min(index, s.Snapshot().Index)
	if first, _ := s.Bounds(); first == 0 || index <= first {
		return nil
	}
	return s.write("compact", func() error {
		first, last := s.Bounds()
		if index <= first || index > last {
			return nil
		}
		s.extent.keep(index, last)
		info, err := os.Stat(s.path())
		if err != nil {
			return err
		}
		if live := s.BytesAfter(0); live <= maxRewriteBytes && info.Size() > slackBytes+2*live {
			return s.rewrite(index, last)
		}
		return s.cache.DeleteRange(first, index-1)
	})
}

// DropStaleLog empties a log that does not continue the snapshot. A snapshot
// from the leader leaves one behind, and it may hold entries that never
// committed.
func (s *Store) DropStaleLog() error {
	first, _ := s.Bounds()
	snapshot := s.Snapshot()
	if first == 0 || first > snapshot.Index {
		return nil
	}
	var entry raft.Log
	err := s.Read(snapshot.Index, &entry)
	if errors.Is(err, raft.ErrLogNotFound) || err == nil && entry.Term != snapshot.Term {
		return s.write("truncate", s.empty)
	}
	return err
}

func (s *Store) empty() error {
	if err := s.update(func(state *State) { state.Floor = s.Snapshot().Index }); err != nil {
		return err
	}
	s.extent.keep(1, 0)
	return s.rewrite(1, 0)
}

// checkCoverage makes sure that no entry is missing before the log starts.
func (s *Store) checkCoverage() error {
	first, _ := s.Bounds()
	if need := max(s.State().Floor+1, first) - 1; s.Snapshot().Index < need {
		return s.damaged("the snapshot of the entries up to %d is missing", need)
	}
	return nil
}

// rewrite replaces the file with one that holds only entries first to last.
func (s *Store) rewrite(first, last uint64) error {
	if err := s.writeFile(s.State(), first, last); err != nil {
		return err
	}
	s.swap.Lock()
	defer s.swap.Unlock()
	if err := s.db.Close(); err != nil {
		return err
	}
	return s.attach()
}

func (s *Store) writeFile(state State, first, last uint64) error {
	var entries []*raft.Log
	for index := first; index <= last; index++ {
		var entry raft.Log
		if err := s.read(s.db, index, &entry); err != nil {
			return err
		}
		entries = append(entries, withChecksum(entry))
	}
	temp := s.path() + tempSuffix
	db, err := openBolt(temp, false)
	if err != nil {
		return err
	}
	if err := errors.Join(saveState(db, state), db.StoreLogs(entries), db.Close()); err != nil {
		return err
	}
	return publish(temp, s.path())
}
