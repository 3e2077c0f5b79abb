package disk

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// checkEvery is how soon an idle node notices a full disk or a deleted directory.
const checkEvery = 250 * time.Millisecond

// ErrFull reports a disk whose free space is below the floor.
var ErrFull = errors.New("too little free disk space")

// Space knows how much room a store needs.
type Space struct {
	Store   *store.Store
	MinFree int64
	// Fail stops the node.
	Fail func(error)

	shortage atomic.Pointer[string]
}

// Measure asks the file system, and returns the new Shortage.
func (s *Space) Measure() string {
	var shortage string
	floor := s.MinFree + s.Store.Snapshot().Size
	// If the file system cannot say, the write itself will.
	if free, err := s.Store.FreeBytes(); err == nil && free < floor {
		shortage = fmt.Sprintf("%s has %d MiB free and needs %d MiB", s.Store.Dir(), free>>20, floor>>20)
	}
	s.shortage.Store(&shortage)
	return shortage
}

// Shortage says what the last Measure found if the next snapshot might not fit,
// and is otherwise empty.
func (s *Space) Shortage() string {
	if shortage := s.shortage.Load(); shortage != nil {
		return *shortage
	}
	return ""
}

// Run keeps Shortage fresh, and fails a node whose files have gone, until ctx ends.
func (s *Space) Run(ctx context.Context) {
	for wait.Pause(ctx, checkEvery, nil) {
		if err := s.Store.CheckFiles(); err != nil {
			s.Fail(err)
		}
		s.Measure()
	}
}
