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

// Unguarded is the guard of a store that no node runs on.
func Unguarded(_ string, write func() error) error { return write() }

// Store is one node's directory. Its methods may be called concurrently.
type Store struct {
	dir        string
	maxVersion int
	guard      Guard

	writing sync.Mutex   // held across each write to db
	swap    sync.RWMutex // held by readers of db, and exclusively to replace it
	db      *raftboltdb.BoltStore
	cache   *raft.LogCache
	file    fs.FileInfo // of db

	state    atomic.Pointer[State]
	snapshot atomic.Pointer[trailer] // nil until there is one
	extent   extent
}

// Exists reports whether dir holds a store.
func Exists(dir string) bool { return exists(filepath.Join(dir, dbName)) }

func exists(path string) bool {
	_, err := os.Stat(path)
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

// tidy makes the directory, and finishes or removes what a crash left half done.
func (s *Store) tidy() error {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return err
	}
	if err := s.finishSettingAside(); err != nil {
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
	db, err := openBolt(s.path(), bbolt.Options{})
	if err != nil {
		return fmt.Errorf("open %s: %w", s.path(), err)
	}
	s.db = db
	if s.file, err = os.Stat(s.path()); err != nil {
		return err
	}
	s.cache, err = raft.NewLogCache(cachedEntries, db)
	return err
}

func openBolt(path string, options bbolt.Options) (*raftboltdb.BoltStore, error) {
	options.Timeout = time.Second
	// Otherwise each commit after a compaction writes the whole free list.
	options.NoFreelistSync = true
	options.FreelistType = bbolt.FreelistMapType
	return raftboltdb.New(raftboltdb.Options{Path: path, MsgpackUseNewTimeFormat: true, BoltOptions: &options, NoSync: options.NoSync})
}

// write runs one guarded change to the file.
func (s *Store) write(step string, change func() error) (err error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.guard(step, func() (err error) {
		defer s.catchDamage(&err, debug.SetPanicOnFault(true))
		if err := change(); err != nil {
			return err
		}
		return s.checkFiles()
	})
}

// CheckFiles reports files that are no longer where a restart would look for them.
// Each write checks that too, so it does not wait for one.
func (s *Store) CheckFiles() error {
	if !s.writing.TryLock() {
		return nil
	}
	defer s.writing.Unlock()
	return s.checkFiles()
}

// checkFiles is needed because an open file can be written and synced after it has been deleted.
func (s *Store) checkFiles() error {
	gone := func(name string) error {
		return fmt.Errorf("%s has been deleted or replaced under the running node", filepath.Join(s.dir, name))
	}
	file, err := os.Stat(s.path())
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(file, s.file) {
		return gone(dbName)
	}
	// A snapshot is removed only after a newer one has taken its place.
	if id := s.Snapshot().ID; id != "" && !exists(filepath.Join(s.dir, id)) && s.Snapshot().ID == id {
		return gone(id)
	}
	return nil
}
