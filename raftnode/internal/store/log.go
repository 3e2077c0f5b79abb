package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"runtime/debug"
	"slices"

	"github.com/hashicorp/raft"
)

// Bounds returns the first and last index of the log, or zeros if it is empty.
func (s *Store) Bounds() (first, last uint64) { return s.extent.bounds() }

// Last returns the index and term of the last entry, in the log or the snapshot.
func (s *Store) Last() (index, term uint64) {
	index, term = s.extent.last()
	if snapshot := s.Snapshot(); snapshot.Index >= index {
		return snapshot.Index, snapshot.Term
	}
	return index, term
}

// Read fetches and checks one entry. It returns raft.ErrLogNotFound only for an
// index outside the log.
func (s *Store) Read(index uint64, entry *raft.Log) (err error) {
	defer s.catchDamage(&err, debug.SetPanicOnFault(true))
	s.swap.RLock()
	defer s.swap.RUnlock()
	if !s.extent.holds(index) {
		return raft.ErrLogNotFound
	}
	err = s.read(s.cache, index, entry)
	if err != nil && !s.extent.holds(index) {
		return raft.ErrLogNotFound // deleted meanwhile
	}
	return err
}

func (s *Store) read(db raft.LogStore, index uint64, entry *raft.Log) error {
	*entry = raft.Log{}
	if err := db.GetLog(index, entry); err != nil {
		return s.damaged("log entry %d: %v", index, err)
	}
	end := len(entry.Extensions) - crc32.Size
	if end < 0 {
		return s.damaged("log entry %d has no checksum", index)
	}
	stored := binary.BigEndian.Uint32(entry.Extensions[end:])
	entry.Extensions = entry.Extensions[:end:end]
	if entry.Index != index || stored != checksum(entry) {
		return s.damaged("log entry %d fails its checksum", index)
	}
	return nil
}

// endIndex is the key of a pseudo-entry whose term is the log's last index. It is
// written with each append, so that a log which has lost its end is noticed.
// Entries beyond the index that it names do not count.
const endIndex = math.MaxUint64

// sealLog returns what to store for entries after which the log ends at last.
func sealLog(entries []*raft.Log, last uint64) []*raft.Log {
	sealed := append(make([]*raft.Log, 0, len(entries)+1), withChecksum(raft.Log{Index: endIndex, Term: last}))
	for _, entry := range entries {
		sealed = append(sealed, withChecksum(*entry))
	}
	return sealed
}

// Append adds entries to the end of the log, durably.
func (s *Store) Append(entries []*raft.Log) error {
	sealed := sealLog(entries, entries[len(entries)-1].Index)
	return s.write(StepAppend, func() error {
		if last, _ := s.Last(); entries[0].Index != last+1 {
			return fmt.Errorf("entry %d cannot follow entry %d", entries[0].Index, last)
		}
		if err := s.cache.StoreLogs(sealed); err != nil {
			return err
		}
		s.extent.add(entries...)
		return nil
	})
}

// Truncate removes the entries from index on.
func (s *Store) Truncate(index uint64) error {
	return s.write("truncate", func() error {
		first, last := s.Bounds()
		if index <= first {
			return s.empty()
		}
		s.extent.keep(first, index-1)
		return s.cache.StoreLogs(sealLog(nil, min(index-1, last)))
	})
}

func (s *Store) loadLog(db raft.LogStore) error {
	var entry raft.Log
	first, err := db.FirstIndex()
	if err != nil || s.read(db, endIndex, &entry) != nil {
		return s.damaged("the end of the log is missing")
	}
	last := entry.Term
	if last != 0 && first > last {
		return s.damaged("the log up to entry %d is missing", last)
	}
	for index := first; index <= last; index++ {
		if err := s.read(db, index, &entry); err != nil {
			return err
		}
		s.extent.add(&entry)
	}
	return nil
}

// withChecksum returns a copy of entry with its checksum after its extensions.
func withChecksum(entry raft.Log) *raft.Log {
	entry.Extensions = binary.BigEndian.AppendUint32(slices.Clip(entry.Extensions), checksum(&entry))
	return &entry
}

func checksum(entry *raft.Log) uint32 {
	header := make([]byte, 0, 32)
	for _, field := range []uint64{entry.Index, entry.Term, uint64(entry.Type), uint64(len(entry.Data))} {
		header = binary.BigEndian.AppendUint64(header, field)
	}
	sum := crc32.Checksum(header, castagnoli)
	sum = crc32.Update(sum, castagnoli, entry.Data)
	return crc32.Update(sum, castagnoli, entry.Extensions)
}
