package writer

import (
	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/raftnode"
)

// raftLog commits one leadership's drafts through Raft.
type raftLog struct {
	reign *raftnode.Reign
	fsm   *fsm.FSM
	// base is the image that the draft in hand was started from. Its entries name
	// that position, so they are skipped if another leader has written meanwhile.
	base *fsm.Image
}

// State implements core.Log.
func (l *raftLog) State() *metadata.State {
	l.base = l.fsm.Image()
	return l.base.State
}

// Commit implements core.Log.
func (l *raftLog) Commit(d *metadata.Draft) error {
	entries, err := l.fsm.Propose(l.reign.Term(), l.base, d)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := l.reign.Commit(entry); err != nil {
			return err
		}
	}
	return nil
}
