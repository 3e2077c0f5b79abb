package membership

import (
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
)

// forgetAfter is how long a non-voter may be away before the leader drops it.
// It joins again by itself if it returns.
const forgetAfter = 5 * time.Minute

// Tidy is the leader's periodic task. It records changed addresses and profiles,
// and forgets non-voters that are long gone. Only one goroutine may call it.
func (mg *Manager) Tidy(l *leader.Leadership) {
	for _, m := range mg.cfg.Engine.Latest() {
		freshest := mg.cfg.Peers.Freshest(m)
		mg.warnOfFormat(freshest)
		if freshest == m && !longGone(l, m) {
			continue
		}
		if err := mg.reconfigure(mg.ctx, func(c *change) error { return c.tidy(m.ID) }); err != nil {
			mg.cfg.Log.Debug("could not update a member", "id", m.ID, "error", err)
		}
	}
}

func (mg *Manager) warnOfFormat(m roster.Member) {
	err := mg.checkFormat(m)
	if err != nil && !mg.outdated[m.ID] {
		mg.cfg.Log.Warn("a member cannot read the quorum's data", "error", err)
	}
	mg.outdated[m.ID] = err != nil
}

func (c *change) tidy(id int32) error {
	m, known := c.members.Find(id)
	switch {
	case !known:
		return nil
	case longGone(c.Leadership, m):
		return c.remove(m)
	}
	return c.update(c.cfg.Peers.Freshest(m))
}

func longGone(l *leader.Leadership, m roster.Member) bool {
	return !m.Voter && !m.Reserved && l.Absence(m) > forgetAfter
}
