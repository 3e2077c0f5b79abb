package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"runtime/debug"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// load reads and checks the whole file. It opens it read-only, because for
// writing bbolt walks the pages on a goroutine where nothing can recover.
func (s *Store) load() (err error) {
	defer s.catchDamage(&err, debug.SetPanicOnFault(true))
	if err := s.checkHeaders(); err != nil {
		return err
	}
	db, err := openBolt(s.path(), bbolt.Options{ReadOnly: true})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return fmt.Errorf("%s is in use by another process", s.path())
	}
	if err != nil {
		return fmt.Errorf("open %s: %w", s.path(), err)
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if err := s.loadState(db); err != nil {
		return err
	}
	if err := s.loadLog(db); err != nil {
		return err
	}
	if err := s.checkCoverage(); err != nil || s.BytesAfter(0) > maxRewriteBytes {
		return err
	}
	// No checksum covers bbolt's own bookkeeping. A fresh copy leaves any fault in
	// that behind.
	return s.writeFile(db)
}

// The layout of the two pages with which a bbolt file starts.
const (
	metaStart    = 16
	metaPageSize = 24
	metaChecksum = 72
	metaEnd      = 80
)

// checkHeaders needs both of bbolt's meta pages to be sound. Each is written
// within one sector, so a crash does not tear it. bbolt would take a bad one for
// torn, and quietly undo the last write: a vote, or an acknowledged entry.
func (s *Store) checkHeaders() error {
	file, err := os.Open(s.path())
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }() // only read
	var page [metaEnd]byte
	for range 2 {
		_, err := file.ReadAt(page[:], int64(binary.NativeEndian.Uint32(page[metaPageSize:])))
		sum := fnv.New64a()
		_, _ = sum.Write(page[metaStart:metaChecksum]) // a hash cannot fail
		if err != nil || sum.Sum64() != binary.NativeEndian.Uint64(page[metaChecksum:]) {
			return s.damaged("a header of %s fails its checksum", dbName)
		}
	}
	return nil
}

// checkCoverage makes sure that no entry is missing before the log starts.
func (s *Store) checkCoverage() error {
	first, _ := s.Bounds()
	if need := max(s.State().Floor+1, first) - 1; s.Snapshot().Index < need {
		return s.damaged("the entries up to %d are neither in the log nor in a snapshot", need)
	}
	return nil
}

// catchDamage turns the panic or memory fault with which bbolt meets a damaged
// page into an error. It must be deferred.
func (s *Store) catchDamage(err *error, panicOnFault bool) {
	debug.SetPanicOnFault(panicOnFault)
	if cause := recover(); cause != nil {
		*err = s.damaged("%s: %v", dbName, cause)
	}
}

func (s *Store) damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; to rebuild this node from the others, stop it, move %s away and start it again",
		ErrDamaged, fmt.Sprintf(format, args...), s.dir)
}
