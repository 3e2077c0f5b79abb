package transport

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// absencePatience is a third of the time after which a broker gives up registering.
const absencePatience = 20 * time.Second

// absentees are the brokers that have caught up with the log, and have sent no
// registration or heartbeat since. A broker looks the leader up among the voters by the
// name of its own controller listener (KIP-853). If they lack that name it only fetches,
// and no request tells us the name.
type absentees struct {
	since sync.Map // of time.Time, by broker id
}

// expect starts to wait for a broker, for as long as ctx lasts.
func (a *absentees) expect(ctx context.Context, broker int32, now time.Time) {
	a.since.Store(broker, now)
	context.AfterFunc(ctx, func() { a.since.CompareAndDelete(broker, now) })
}

func (a *absentees) heard(broker int32) { a.since.Delete(broker) }

func (a *absentees) overdue(broker int32, now time.Time) bool {
	stored, _ := a.since.Load(broker)
	since, absent := stored.(time.Time)
	return absent && now.Sub(since) > absencePatience
}

// noteCaughtUp takes a Fetch for which the leader of an epoch has nothing new.
func (c *call) noteCaughtUp(broker, epoch int32) {
	absentees, now := &c.server.absentees, time.Now()
	if c.caughtUpIn != epoch && broker >= 0 {
		c.caughtUpIn = epoch
		absentees.expect(c.ctx, broker, now)
	}
	if absentees.overdue(broker, now) {
		c.server.complain(fmt.Sprint("absent ", broker),
			"a broker fetches metadata, and sends no registration or heartbeat: most likely it has another name for this listener",
			"broker", broker, "client", c.origin.Addr, "listener", c.listener,
			"advice", "make this listener's name the first in the broker's controller.listener.names")
	}
}
