package leader

import (
	"fmt"
	"strings"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/disk"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
)

// Trouble says why a write could not commit now, and is empty if it could. The
// followers are told, so it names nodes by their ids.
func (l *Leadership) Trouble() string {
	if reason := l.cfg.NotServing(); reason != "" {
		return reason
	}
	if err := l.CheckSpace(); err != nil {
		return err.Error()
	}
	self, voters := l.cfg.Self.ID, l.cfg.Engine.Latest().Voters()
	able := voters.Filter(func(m roster.Member) bool { return l.InSync(m) && l.Health(m).Shortage == "" })
	switch need, waited := roster.Majority(len(voters)), l.writeWait(); {
	case l.CommitIndex() == 0:
		return fmt.Sprintf("node %d has been elected, and has not yet committed an entry", self)
	case len(able) < need:
		return fmt.Sprintf("a write needs %d of the %d voters, and %s", need, len(voters), l.describeUnable(voters))
	case waited > l.cfg.Limits.Disk/2:
		return l.describeStall(voters, waited.Truncate(time.Second/10))
	}
	return ""
}

// trouble is what one follower is told. It cannot see for itself that its answers are lost.
func (f *Follower) trouble() string {
	p := f.Progress()
	if f.cfg.Clock.Since(max(p.heard, p.connected)) > 3*f.cfg.Limits.Silence() {
		return fmt.Sprintf("the leader, node %d, gets no answers from node %d; check the network", f.cfg.Self.ID, f.peer.Member().ID)
	}
	return f.leadership.Trouble()
}

// CheckSpace refuses a write that the leader, or a majority, has no room for.
func (l *Leadership) CheckSpace() error {
	if shortage := l.cfg.Health().Shortage; shortage != "" {
		return fmt.Errorf("%w on the leader, node %d: %s", disk.ErrFull, l.cfg.Self.ID, shortage)
	}
	voters := l.cfg.Engine.Latest().Voters()
	if shortages := l.shortages(voters); len(voters)-len(shortages) < roster.Majority(len(voters)) {
		return fmt.Errorf("%w for a majority of the voters: %s", disk.ErrFull, strings.Join(shortages, "; "))
	}
	return nil
}

func (l *Leadership) shortages(voters roster.Roster) (shortages []string) {
	for _, m := range voters {
		if shortage := l.Health(m).Shortage; shortage != "" {
			shortages = append(shortages, fmt.Sprintf("on node %d, %s", m.ID, shortage))
		}
	}
	return shortages
}

func (l *Leadership) describeUnable(voters roster.Roster) string {
	var causes []string
	if silent := voters.Filter(func(m roster.Member) bool { return !l.answers(m) }); len(silent) > 0 {
		causes = append(causes, fmt.Sprintf("voters %v do not answer the leader", silent.IDs()))
	}
	if behind := voters.Filter(func(m roster.Member) bool { return l.answers(m) && !l.InSync(m) }); len(behind) > 0 {
		causes = append(causes, fmt.Sprintf("voters %v are still catching up", behind.IDs()))
	}
	return strings.Join(append(causes, l.shortages(voters)...), "; ")
}

func (l *Leadership) describeStall(voters roster.Roster, waited time.Duration) string {
	switch last := l.cfg.Engine.LastIndex(); {
	case l.cfg.Pace.WriteTime() >= waited/2:
		return fmt.Sprintf("a write has waited %v for the disk of the leader, node %d", waited, l.cfg.Self.ID)
	case l.CommitIndex() < last:
		lacking := voters.Filter(func(m roster.Member) bool { return l.Progress(m).Match < last })
		return fmt.Sprintf("a write has waited %v for voters %v to store it; check their disks", waited, lacking.IDs())
	}
	return fmt.Sprintf("a write has waited %v for the leader, node %d, to apply it", waited, l.cfg.Self.ID)
}
