package store

import (
	"errors"
	"os"

	"github.com/hashicorp/raft"
	"go.etcd.io/bbolt"

	"github.com/controllerd/controllerd/internal/durable"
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
			return s.rewrite()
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
	return s.rewrite()
}

// rewrite replaces the open file with a fresh copy.
func (s *Store) rewrite() error {
	if err := s.writeFile(s.db); err != nil {
		return err
	}
	s.swap.Lock()
	defer s.swap.Unlock()
	if err := s.db.Close(); err != nil {
		return err
	}
	return s.attach()
}

// writeFile puts in place a new file with the state, and with those entries of
// the old one that are still in the log.
func (s *Store) writeFile(old raft.LogStore) error {
	first, last := s.Bounds()
	var entries []*raft.Log
	for index := max(first, 1); index <= last; index++ {
		entry := new(raft.Log)
		if err := s.read(old, index, entry); err != nil {
			return err
		}
		entries = append(entries, entry)
	}
	temp := s.path() + tempSuffix
	// One sync at the end does for a file that has no name yet. On a slow disk, one for
	// each step would add up to the disk timeout.
	db, err := openBolt(temp, bbolt.Options{NoSync: true, NoGrowSync: true})
	if err != nil {
		return err
	}
	if err := errors.Join(saveState(db, s.State()), db.StoreLogs(sealLog(entries, last)), db.Sync(), db.Close()); err != nil {
		return err
	}
	return durable.Rename(temp, s.path())
}
