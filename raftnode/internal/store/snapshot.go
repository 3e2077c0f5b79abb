package store

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"
)

// A snapshot file holds the FSM's bytes, then a sealed trailer in JSON, then the
// trailer's length in four bytes. Its name is its index, padded so that names
// sort. Only the latest is kept: the log that an older one needs is gone.
const (
	snapshotSuffix  = ".snapshot"
	maxTrailerBytes = 1 << 20
	bufferBytes     = 64 << 10
)

type trailer struct {
	raft.SnapshotMeta
	Checksum uint32
}

// NewChecksum returns the hash that covers a snapshot's bytes.
func NewChecksum() hash.Hash32 { return crc32.New(castagnoli) }

// SnapshotReader reads the FSM's bytes from a snapshot that has been checked.
type SnapshotReader struct {
	io.Reader
	io.Closer
	Meta     raft.SnapshotMeta
	Checksum uint32
}

// Snapshot describes the latest snapshot. Its index is zero if there is none.
func (s *Store) Snapshot() raft.SnapshotMeta {
	if latest := s.snapshot.Load(); latest != nil {
		return latest.SnapshotMeta
	}
	return raft.SnapshotMeta{}
}

// OpenSnapshot checks a whole snapshot before it yields the first byte.
func (s *Store) OpenSnapshot(id string) (*SnapshotReader, error) {
	file, err := os.Open(filepath.Join(s.dir, id))
	if err != nil {
		if s.Snapshot().ID == id {
			return nil, s.damaged("%v", err)
		}
		return nil, err // a newer one has replaced it
	}
	end, err := s.checkSnapshot(file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	data := bufio.NewReaderSize(io.NewSectionReader(file, 0, end.Size), bufferBytes)
	return &SnapshotReader{Reader: data, Closer: file, Meta: end.SnapshotMeta, Checksum: end.Checksum}, nil
}

func (s *Store) checkSnapshot(file *os.File) (*trailer, error) {
	end, err := s.readTrailer(file)
	if err != nil {
		return nil, err
	}
	sum := NewChecksum()
	if _, err := io.Copy(sum, io.NewSectionReader(file, 0, end.Size)); err != nil {
		return nil, s.damaged("%v", err)
	}
	if sum.Sum32() != end.Checksum {
		return nil, s.damaged("snapshot %s fails its checksum", end.ID)
	}
	return end, nil
}

func (s *Store) readTrailer(file *os.File) (*trailer, error) {
	name := filepath.Base(file.Name())
	damaged := s.damaged("the end of snapshot %s is unreadable", name)
	var length uint32
	lengthAt, err := file.Seek(-4, io.SeekEnd)
	if err != nil || binary.Read(file, binary.BigEndian, &length) != nil || length > maxTrailerBytes {
		return nil, damaged
	}
	sealed, size := make([]byte, length), lengthAt-int64(length)
	if _, err := file.ReadAt(sealed, size); err != nil {
		return nil, damaged
	}
	var end trailer
	if record, ok := unseal(sealed); !ok || json.Unmarshal(record, &end) != nil || end.Size != size || end.ID != name {
		return nil, damaged
	}
	return &end, nil
}

func (s *Store) findSnapshot() error {
	files, err := os.ReadDir(s.dir)
	var latest string
	for _, file := range files {
		if filepath.Ext(file.Name()) == snapshotSuffix {
			latest = file.Name()
		}
	}
	if err != nil || latest == "" {
		return err
	}
	file, err := os.Open(filepath.Join(s.dir, latest))
	if err != nil {
		return err
	}
	end, err := s.readTrailer(file)
	s.snapshot.Store(end)
	return errors.Join(err, file.Close())
}

func (s *Store) removeOldSnapshots() error {
	latest := s.Snapshot().ID
	return s.removeFiles(func(name string) bool { return filepath.Ext(name) == snapshotSuffix && name < latest })
}

func snapshotName(index uint64) string { return fmt.Sprintf("%020d%s", index, snapshotSuffix) }
