package membership

import (
	"fmt"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
)

const (
	// slowerFactor is how many times slower than a follower a leader must be to give
	// way to it. That follower could then never give way to the leader in turn.
	slowerFactor = 4
	// minSlowFor keeps short timers from moving the leadership at every stall.
	minSlowFor = time.Second
)

// handOverIfUnfit gives the leadership away if this node's disk holds writes back,
// and a majority could do without it.
func (mg *Manager) handOverIfUnfit(l *leader.Leadership) {
	var cause string
	var outdoes func(roster.Member) bool
	switch shortage, own := l.Health(mg.cfg.Self).Shortage, mg.cfg.Pace.WriteTime(); {
	case shortage != "":
		cause = shortage
		outdoes = func(roster.Member) bool { return true }
	case mg.cfg.Pace.SlowFor() >= max(8*mg.cfg.Limits.Timeout, minSlowFor):
		cause = fmt.Sprintf("a write to it takes %v", own.Round(time.Millisecond))
		outdoes = func(m roster.Member) bool { return l.WriteTime(m) > 0 && l.WriteTime(m)*slowerFactor <= own }
	default:
		return
	}
	voters := mg.cfg.Engine.Latest().Voters()
	able := voters.Without(mg.cfg.Self.ID).Filter(func(m roster.Member) bool {
		return l.InSync(m) && l.Health(m).Shortage == "" && outdoes(m)
	})
	if len(able) < roster.Majority(len(voters)) {
		return
	}
	next, _ := bestOf(l, able)
	if err := mg.Transfer(mg.ctx, next.ID); err != nil {
		mg.cfg.Log.Debug("could not hand the leadership over", "to", next.ID, "error", err)
		return
	}
	mg.cfg.Log.Warn("handed the leadership over because of this node's disk", "to", next.ID, "cause", cause)
}
