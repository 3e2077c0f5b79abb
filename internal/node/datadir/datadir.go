// Package datadir owns a node's directory on disk: who it belongs to, the lock
// that keeps other processes out, and what Kafka's own tools left in it.
//
//	.lock                        held while the node runs, as Kafka holds it
//	meta.properties              cluster, node and directory id, in Kafka's format
//	controllerd/raft/            the Raft stores
//	controllerd/scratch/         files that last no longer than the process
//	controllerd/kraft-imported   which KRaft log has been imported
//	controllerd/seed             a restored state, until the quorum has it
//	bootstrap.checkpoint         Kafka's, and only read
//	__cluster_metadata-0/        Kafka's, but for one file that keeps KRaft out
package datadir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/controllerd/controllerd/internal/durable"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

const ownDirName = "controllerd"

var (
	// ErrLocked means that another process, or another node in this one, has
	// the directory open.
	ErrLocked = errors.New("it is in use by another controllerd or Kafka process; stop that one, or give this node a directory of its own")
	// ErrForeign means that the directory is another cluster's or node's.
	ErrForeign = errors.New("it belongs elsewhere")
	// ErrKRaftLog means that the directory holds a KRaft log that has not been
	// imported. To start empty there would make brokers discard their data.
	ErrKRaftLog = errors.New("it holds the metadata log of a KRaft node; to take that cluster over, run `controllerd serve --import-kraft`")
	// ErrTakenOver means that controllerd has run in a directory that should be KRaft's.
	ErrTakenOver = errors.New("controllerd has already used it")
)

// Options say whose directory Open expects.
type Options struct {
	NodeID int32
	// ClusterID is empty to accept the directory's, if it has one. As in Kafka
	// it is compared as text, and need not be a well-formed id.
	ClusterID string
	// ImportKRaft accepts a directory that would otherwise give ErrKRaftLog.
	ImportKRaft bool
}

// Dir is an open, locked directory. It is safe for concurrent use.
type Dir struct {
	path string
	lock *os.File

	mu   sync.Mutex
	meta meta
}

// Open locks the directory, creating it if need be, and checks whose it is. A
// refused directory gains nothing but the lock file.
func Open(path string, options Options) (*Dir, error) {
	if path == "" {
		return nil, errors.New("no data directory is set")
	}
	d := &Dir{path: path}
	if err := d.open(options); err != nil {
		if d.lock != nil {
			_ = d.lock.Close()
		}
		return nil, d.wrap(err)
	}
	return d, nil
}

func (d *Dir) open(options Options) (err error) {
	if err := durable.MakeDir(d.path); err != nil {
		return err
	}
	if d.lock, err = lock(filepath.Join(d.path, ".lock")); err != nil {
		return err
	}
	stored, err := d.readMeta()
	if err != nil {
		return err
	}
	if d.meta, err = claim(stored, options); err != nil {
		return err
	}
	if log, err := d.unimportedLog(); err != nil {
		return err
	} else if log != nil && !options.ImportKRaft {
		return ErrKRaftLog
	}
	if stored == nil || *stored != d.meta {
		if err := d.writeMeta(d.meta); err != nil {
			return err
		}
	}
	if err := os.RemoveAll(d.ScratchDir()); err != nil {
		return err
	}
	return errors.Join(durable.MakeDir(d.RaftDir()), durable.MakeDir(d.ScratchDir()))
}

func (d *Dir) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("data directory %s: %w", d.path, err)
}

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Close() }

// Path returns the path that the directory was opened with.
func (d *Dir) Path() string { return d.path }

// RaftDir returns the directory for the Raft stores.
func (d *Dir) RaftDir() string { return RaftDirOf(d.path) }

// RaftDirOf is RaftDir for a directory that is not open.
func RaftDirOf(path string) string { return filepath.Join(path, ownDirName, "raft") }

// ScratchDir returns a directory that Open has emptied.
func (d *Dir) ScratchDir() string { return filepath.Join(d.path, ownDirName, "scratch") }

// DirectoryID returns the id in meta.properties. It does not prove that the
// disk is the same: formatting with --initial-controllers repeats an id.
func (d *Dir) DirectoryID() uuid.UUID {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.meta.directoryID
}

// ClusterID returns the cluster's id, or "" while none is known.
func (d *Dir) ClusterID() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.meta.clusterID
}

// SetClusterID durably records the id that the quorum has settled on. It fails
// with ErrForeign if the directory has another.
func (d *Dir) SetClusterID(id string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	next, err := claim(&d.meta, Options{NodeID: d.meta.nodeID, ClusterID: id})
	if err != nil || next == d.meta {
		return d.wrap(err)
	}
	if err := d.writeMeta(next); err != nil {
		return d.wrap(err)
	}
	d.meta = next
	return nil
}
