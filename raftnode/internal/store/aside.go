package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/controllerd/controllerd/internal/durable"
)

// The files of a store that is set aside go into a directory of their own, which is
// named after their disk id. Making it is the step that counts: until it loses its
// suffix, Open finishes the move.
const (
	asidePrefix  = "set-aside-"
	movingSuffix = ".moving"
)

// SetAside moves the files of a closed store to a subdirectory, which it returns.
// Nothing reads or removes them there.
func (s *Store) SetAside() (string, error) {
	name := asidePrefix + s.State().Disk.String()
	// A copy of a directory can bring back a disk id that was set aside before.
	for exists(filepath.Join(s.dir, name)) {
		name += "+"
	}
	aside := filepath.Join(s.dir, name)
	if err := durable.MakeDir(aside + movingSuffix); err != nil {
		return "", err
	}
	return aside, s.finishSettingAside()
}

func (s *Store) finishSettingAside() error {
	files, err := os.ReadDir(s.dir)
	for _, file := range files {
		if name := file.Name(); strings.HasPrefix(name, asidePrefix) && strings.HasSuffix(name, movingSuffix) {
			return s.moveFiles(files, filepath.Join(s.dir, name))
		}
	}
	return err
}

func (s *Store) moveFiles(files []os.DirEntry, to string) error {
	for _, file := range files {
		if name := file.Name(); name == dbName || filepath.Ext(name) == snapshotSuffix {
			if err := os.Rename(filepath.Join(s.dir, name), filepath.Join(to, name)); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(durable.SyncDir(to), durable.SyncDir(s.dir)); err != nil {
		return err
	}
	return durable.Rename(to, strings.TrimSuffix(to, movingSuffix))
}
