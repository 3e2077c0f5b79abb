package membership

import (
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
)

// forgetAfter is how long a non-voter may be away before the leader drops it.
// It joins again by itself if it returns.
const forgetAfter = 5 * time.Minute

// Tidy is the leader's periodic task. Only one goroutine may call it.
func (mg *Manager) Tidy(l *leader.Leadership) {
	mg.handOverIfUnfit(l)
	for _, m := range mg.cfg.Engine.Latest() {
		mg.warnOfFormat(mg.cfg.Peers.Freshest(m))
		if mg.repairFor(l, m) == nil {
			continue
		}
		if err := mg.reconfigure(mg.ctx, func(c *change) error { return mg.repair(c, m.ID) }); err != nil {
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

// repair looks at a member again, now that nothing else can change it.
func (mg *Manager) repair(c *change, id int32) error {
	m, known := c.members.Find(id)
	if repair := mg.repairFor(c.Leadership, m); known && repair != nil {
		return repair(c, mg.cfg.Peers.Freshest(m))
	}
	return nil
}

// repairFor returns the change that a member needs, or nil.
func (mg *Manager) repairFor(l *leader.Leadership, m roster.Member) func(*change, roster.Member) error {
	switch {
	case m.Voter && (m.Reserved || l.Progress(m).LostEntries) && !l.InSync(m):
		return (*change).suspend
	case m.Reserved && l.InSync(m):
		return (*change).promote
	case !m.Voter && !m.Reserved && l.Absence(m) > forgetAfter:
		return (*change).remove
	case mg.cfg.Peers.Freshest(m) != m:
		return (*change).update
	}
	return nil
}
