package writer

import (
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// headStartFor is about twice what a broker takes to become the leader of a partition.
const headStartFor = 100 * time.Millisecond

// headStart lets the brokers that take over a crashed one's partitions read of that first. A follower
// that fetches from its new leader too early is refused, and backs off for replica.fetch.backoff.ms,
// which is a second. No write with acks=all commits meanwhile.
type headStart struct {
	waiting []metadata.BrokerID
	until   time.Time
}

// newHeadStart holds back the brokers that gain no leadership between two states, if any other does.
func newHeadStart(before, after *metadata.State, now time.Time) *headStart {
	h, anyGains := &headStart{until: now.Add(headStartFor)}, false
	for _, b := range after.Brokers() {
		if after.Load(b.ID).Leaders > before.Load(b.ID).Leaders {
			anyGains = true
		} else {
			h.waiting = append(h.waiting, b.ID)
		}
	}
	if !anyGains {
		return nil
	}
	return h
}

// ReadsFrom returns the time before which a broker's Fetch is not to be answered.
func (l *Leader) ReadsFrom(id metadata.BrokerID) time.Time {
	if h := l.headStart.Load(); h != nil && slices.Contains(h.waiting, id) {
		return h.until
	}
	return time.Time{}
}
