package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/controllerd/controllerd/internal/durable"
)

// SeedPath returns where a restore leaves the state for a new quorum.
func (d *Dir) SeedPath() string { return filepath.Join(d.path, ownDirName, "seed") }

// DropSeed removes that state, if it is there.
func (d *Dir) DropSeed() error {
	err := os.Remove(d.SeedPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return d.wrap(errors.Join(err, durable.SyncDir(filepath.Dir(d.SeedPath()))))
}

// HasRaft reports whether a node has run in the directory.
func (d *Dir) HasRaft() bool {
	stores, _ := os.ReadDir(d.RaftDir()) // none if the directory is missing
	return len(stores) > 0
}

// SetRaftAside renames the Raft stores, so that the node starts as a new one.
func (d *Dir) SetRaftAside(now time.Time) error {
	aside := d.RaftDir() + ".replaced-" + now.UTC().Format("20060102T150405.000Z")
	if err := os.Rename(d.RaftDir(), aside); err != nil {
		return d.wrap(err)
	}
	return d.wrap(durable.MakeDir(d.RaftDir()))
}
