package disk

import (
	"errors"
	"fmt"

	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// ErrFull reports a disk whose free space is below the floor.
var ErrFull = errors.New("too little free disk space")

// Space knows how much room a store needs.
type Space struct {
	Store   *store.Store
	MinFree int64
}

// Check refuses to write where the next snapshot might not fit.
func (s *Space) Check() error {
	floor := s.MinFree + s.Store.Snapshot().Size
	free, err := s.Store.FreeBytes()
	if err == nil && free < floor {
		return fmt.Errorf("%w: %s has %d MiB free and needs %d MiB", ErrFull, s.Store.Dir(), free>>20, floor>>20)
	}
	return nil // if the file system cannot say, the write itself will
}
