package brokers

import (
	"cmp"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Brokers' heartbeats are spread out. While much awaits them, their offsets are gathered
// for a moment, so that a topic is changed once for all its brokers and not once for each.
const (
	gatherFor       = time.Second
	manyNewReplicas = 10_000
	manyDeletions   = 250
)

// Acknowledge acts on the offsets that brokers have reported: the replicas
// created up to there are online, and those deleted are gone.
func (r *Rules) Acknowledge(d *metadata.Draft, now time.Time) (more bool) {
	if d.Counts.RemovedTopics == 0 && d.Counts.Replicas[metadata.ReplicaNew] == 0 || r.gathering(d, now) {
		return false
	}
	deletions, growths := r.cursors(d)
	if !r.acknowledgeDeletions(d, deletions) || !r.acknowledgeGrowths(d, growths) {
		return true
	}
	r.acknowledgedAt = now
	return false
}

// gathering reports whether to wait for more heartbeats. It never does when none has more
// to tell, or when a broker that is shutting down may soon be unable to repeat its own.
func (r *Rules) gathering(d *metadata.Draft, now time.Time) bool {
	much := d.Counts.Replicas[metadata.ReplicaNew] > manyNewReplicas || d.Counts.RemovedTopics > manyDeletions
	if since := now.Sub(r.acknowledgedAt); !much || since < 0 || since >= gatherFor {
		return false
	}
	anyBehind := false
	for b, session := range r.Sessions.serving(d.Brokers()) {
		if b.ShuttingDown {
			return false
		}
		anyBehind = anyBehind || session.Offset < d.End-1
	}
	return anyBehind
}

// cursor is the offsets that a broker has reported, and that have not yet been acted on.
type cursor struct {
	broker *metadata.Broker
	next   *metadata.Offset
	last   metadata.Offset
}

// cursors returns those of the serving brokers, in order of id.
func (r *Rules) cursors(d *metadata.Draft) (deletions, growths []cursor) {
	for b, session := range r.Sessions.serving(d.Brokers()) {
		p := r.progressOf(b)
		if p.ackedDeletions <= session.Offset {
			deletions = append(deletions, cursor{b, &p.ackedDeletions, session.Offset})
		}
		if p.ackedGrowths <= session.Offset {
			growths = append(growths, cursor{b, &p.ackedGrowths, session.Offset})
		}
	}
	return deletions, growths
}

func (r *Rules) acknowledgeDeletions(d *metadata.Draft, cursors []cursor) (done bool) {
	var del *metadata.Deletion
	find := func(from metadata.Offset) (metadata.Offset, bool) {
		del = d.NextDeletion(from)
		if del == nil {
			return 0, false
		}
		return del.Offset, true
	}
	return advanceTogether(d, cursors, find, func(brokers []*metadata.Broker) { r.Deletion.Acknowledge(d, del, brokers...) })
}

func (r *Rules) acknowledgeGrowths(d *metadata.Draft, cursors []cursor) (done bool) {
	var growth metadata.Growth
	find := func(from metadata.Offset) (at metadata.Offset, found bool) {
		growth, found = d.NextGrowth(from)
		return growth.At, found
	}
	var awaited []metadata.BrokerID
	return advanceTogether(d, cursors, find, func(brokers []*metadata.Broker) {
		t := d.Topic(growth.Topic)
		d.Spend(int(t.Size()))
		awaited = t.AppendAwaited(awaited[:0])
		for _, id := range awaited {
			if metadata.FindBroker(brokers, id) != nil {
				r.Machine.Acknowledge(d, t, id)
			}
		}
	})
}

// advanceTogether takes the cursors to their ends. At each offset that find stops at, it calls
// visit with the brokers that pass it. It reports false if the draft has filled up first.
func advanceTogether(d *metadata.Draft, cursors []cursor,
	find func(from metadata.Offset) (metadata.Offset, bool), visit func([]*metadata.Broker),
) (done bool) {
	passing := make([]*metadata.Broker, 0, len(cursors))
	for len(cursors) > 0 {
		if d.Full() {
			return false
		}
		d.Spend(lookupEffort + len(cursors))
		at, found := find(*slices.MinFunc(cursors, func(a, b cursor) int { return cmp.Compare(*a.next, *b.next) }).next)
		passing = passing[:0]
		for _, c := range cursors {
			if !found || at > c.last {
				*c.next = c.last + 1
			} else if at >= *c.next {
				*c.next, passing = at+1, append(passing, c.broker)
			}
		}
		if len(passing) > 0 {
			visit(passing)
		}
		cursors = slices.DeleteFunc(cursors, func(c cursor) bool { return *c.next > c.last })
	}
	return true
}
