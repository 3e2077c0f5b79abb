package wire

import (
	"errors"
	"fmt"

	"github.com/controllerd/controllerd/raftnode/internal/roster"
)

// Reasons for which two nodes do not talk.
var (
	ErrMismatch  = errors.New("identity mismatch")
	ErrStopped   = errors.New("the node has stopped")
	ErrOtherDisk = errors.New("the disk was replaced")
	// ErrOtherQuorum is the mismatch of two quorums with one cluster id.
	ErrOtherQuorum = fmt.Errorf("%w", ErrMismatch)
)

// Agree says why the dialler and the node that answered must not talk. Both
// ends run it on the same two greetings.
func Agree(dialler, answerer *Greeting) error {
	a, b := dialler.From, answerer.From
	switch {
	case dialler.Version != answerer.Version:
		return fmt.Errorf("%w: node %d speaks peer protocol %d, and node %d speaks %d",
			ErrMismatch, a.ID, dialler.Version, b.ID, answerer.Version)
	case dialler.Stopped || answerer.Stopped:
		return ErrStopped
	case dialler.ClusterID != "" && answerer.ClusterID != "" && dialler.ClusterID != answerer.ClusterID:
		return fmt.Errorf("%w: node %d is in cluster %s, and node %d is in cluster %s",
			ErrMismatch, a.ID, dialler.ClusterID, b.ID, answerer.ClusterID)
	case dialler.Bootstrap != nil && answerer.Bootstrap != nil && dialler.Bootstrap.Quorum != answerer.Bootstrap.Quorum:
		return fmt.Errorf("%w: nodes %d and %d share a cluster id but not a history, because a quorum was formed anew or recovered; "+
			"move away the Raft directory of the one that was left behind", ErrOtherQuorum, a.ID, b.ID)
	case dialler.To != roster.NoNode && dialler.To != b.ID:
		return fmt.Errorf("%w: node %d dialled node %d and reached node %d", ErrMismatch, a.ID, dialler.To, b.ID)
	case !dialler.ToDisk.IsZero() && dialler.ToDisk != b.Disk:
		return fmt.Errorf("%w: node %d had disk %s, and now has disk %s", ErrOtherDisk, b.ID, dialler.ToDisk, b.Disk)
	}
	return nil
}
