package raftnode

import (
	"errors"

	"github.com/controllerd/controllerd/raftnode/internal/disk"
	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/membership"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// Errors of [Reign.Commit].
var (
	// ErrControllerMoved ends a reign. The entry may or may not commit.
	ErrControllerMoved = engine.ErrControllerMoved
	// ErrDiskFull means that nothing was written. The reign goes on.
	ErrDiskFull = disk.ErrFull
	// ErrEntryTooLarge means that nothing was written. The reign goes on.
	ErrEntryTooLarge = errors.New("the entry is too large")
)

// Refusals to change the membership or move the leadership.
var (
	ErrNotLeader      = leader.ErrNotLeader
	ErrDuplicateVoter = membership.ErrDuplicateVoter
	ErrUnknownVoter   = membership.ErrUnknownVoter
	ErrChangePending  = membership.ErrChangePending
	ErrLagging        = membership.ErrLagging
	ErrNoMajority     = membership.ErrNoMajority
)

// ErrDamaged reports Raft data that is missing or fails its checksum.
var ErrDamaged = store.ErrDamaged

// ErrMismatch reports a directory or peer of another node, cluster or history.
var ErrMismatch = wire.ErrMismatch

// ErrRejoin is given to [Config.Fatal] by a node that has closed itself to start
// afresh. Open it again, with an empty FSM. Its data is kept in a subdirectory.
var ErrRejoin = errors.New("the node must start afresh and join its quorum again")
