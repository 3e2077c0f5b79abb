// Package store keeps one Raft node's durable data: its identity, term, vote
// and log in a raft-boltdb file, and its latest snapshot beside that. All of it
// is checksummed. Of our packages it imports only durable and uuid.
package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"

	"github.com/controllerd/controllerd/internal/durable"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

const (
	dbName     = "raft.db"
	tempSuffix = ".tmp"
	// cachedEntries is small because the cache counts entries, not bytes.
	cachedEntries = 8
)

// ErrDamaged reports data that is missing or fails its checksum.
var ErrDamaged = errors.New("the Raft data is damaged")

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Guard runs each write to the disk, which step names.
type Guard func(step string, write func() error) error

// Store is one node's directory. Its methods may be called concurrently.
type Store struct {
	dir        string
	maxVersion int
	guard      Guard

	writing sync.Mutex   // held across each write to db
	swap    sync.RWMutex // held by readers of db, and exclusively to replace it
	db      *raftboltdb.BoltStore
	cache   *raft.LogCache

	state    atomic.Pointer[State]
	snapshot atomic.Pointer[trailer] // nil until there is one
	extent   extent
}

// Exists reports whether dir holds a store.
func Exists(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, dbName))
	return !errors.Is(err, fs.ErrNotExist)
}

// Open checks and opens the store in dir. If there is none, it makes one for
// the given node, with a new disk id. It refuses a version above maxVersion.
func Open(dir string, node int32, maxVersion int, guard Guard) (*Store, error) {
	s := &Store{dir: dir, maxVersion: maxVersion, guard: guard}
	if err := errors.Join(s.tidy(), s.findSnapshot()); err != nil {
		return nil, err
	}
	prepare := s.load
	if !Exists(dir) {
		prepare = func() error { return s.create(node) }
	}
	if err := prepare(); err != nil {
		return nil, err
	}
	if err := s.attach(); err != nil {
		return nil, err
	}
	if err := errors.Join(s.DropStaleLog(), s.removeOldSnapshots()); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Close releases the store's file.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.db.Close()
}

// FreeBytes returns the space left on the store's file system.
func (s *Store) FreeBytes() (int64, error) {
	var stat syscall.Statfs_t
	err := syscall.Statfs(s.dir, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), err
}

// Dir returns the store's directory.
func (s *Store) Dir() string { return s.dir }

func (s *Store) path() string { return filepath.Join(s.dir, dbName) }

// tidy makes the directory, and removes what a crash left half written.
func (s *Store) tidy() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	return s.removeFiles(func(name string) bool { return filepath.Ext(name) == tempSuffix })
}

func (s *Store) removeFiles(match func(name string) bool) error {
	files, err := os.ReadDir(s.dir)
	for _, file := range files {
		if match(file.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(s.dir, file.Name())))
		}
	}
	return err
}

// create makes the file and the disk id in one step, so that neither can
// outlive the other.
func (s *Store) create(node int32) error {
	if s.snapshot.Load() != nil {
		return s.damaged("there is a snapshot but no %s", dbName)
	}
	s.state.Store(&State{Version: firstVersion, Node: node, Disk: uuid.New()})
	return s.guard("create", func() error {
		if err := s.writeFile(nil); err != nil {
			return err
		}
		return durable.SyncDir(filepath.Dir(s.dir))
	})
}

// attach opens the file for writing. bbolt then walks every page to find the free ones.
func (s *Store) attach() (err error) {
	defer s.catchDamage(&err, debug.SetPanicOnFault(true))
	db, err := openBolt(s.path(), false)
	if err != nil {
		return fmt.Errorf("open %s: %w", s.path(), err)
	}
	s.db = db
	s.cache, err = raft.NewLogCache(cachedEntries, db)
	return err
}

func openBolt(path string, readOnly bool) (*raftboltdb.BoltStore, error) {
	return raftboltdb.New(raftboltdb.Options{
		Path:                    path,
		MsgpackUseNewTimeFormat: true,
		BoltOptions: &bbolt.Options{
			ReadOnly: readOnly,
			Timeout:  time.Second,
			// Otherwise each commit after a compaction writes the whole free list.
			NoFreelistSync: true,
			FreelistType:   bbolt.FreelistMapType,
		},
	})
}

// write runs one guarded change to the file.
func (s *Store) write(step string, change func() error) (err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.guard(step, func() (err error) {
		defer s.catchDamage(&err, debug.SetPanicOnFault(true))
		return change()
	})
}
