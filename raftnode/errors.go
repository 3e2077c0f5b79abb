package raftnode

import (
	"errors"

	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// Errors of [Reign.Commit].
var (
	// ErrControllerMoved ends a reign. The entry may or may not commit.
	ErrControllerMoved = errors.New("the controller has moved")
	// ErrDiskFull means that nothing was written. The reign goes on.
	ErrDiskFull = errors.New("too little free disk space")
	// ErrEntryTooLarge means that nothing was written. The reign goes on.
	ErrEntryTooLarge = errors.New("the entry is too large")
)

// Refusals to change the membership or move the leadership.
var (
	ErrNotLeader      = errors.New("this node is not the leader")
	ErrDuplicateVoter = errors.New("the node is already a voter")
	ErrUnknownVoter   = errors.New("the node is not a voter")
	ErrChangePending  = errors.New("another change of membership or leader is under way")
	ErrLagging        = errors.New("the node is unreachable or has not caught up")
	ErrNoMajority     = errors.New("the quorum would lose its majority")
)

// ErrDamaged reports Raft data that is missing or fails its checksum.
var ErrDamaged = store.ErrDamaged

// ErrMismatch reports a directory or peer of another node, cluster or history.
var ErrMismatch = errors.New("identity mismatch")

var errStopped = errors.New("the node has stopped")
