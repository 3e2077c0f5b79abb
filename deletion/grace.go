package deletion

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

const (
	// GraceTick is how often the clock of graces is written while any topic has one.
	GraceTick = time.Second
	// longestStep is the most time that counts between two turns. In a longer gap the
	// process stood still, and nobody could undelete.
	longestStep = 5 * GraceTick
	// remoteDeletionLead is how long before its removal a tiered topic has leaders again. A
	// broker deletes remote segments only if it knew itself the leader before it read of the removal.
	remoteDeletionLead = 10 * time.Second
)

func graceTime(d time.Duration) metadata.GraceTime { return metadata.GraceTime(d.Milliseconds()) }

// GraceTimer takes topics through their graces. It lasts as long as one leadership.
type GraceTimer struct {
	Rules     Rules
	last      time.Time
	unwritten time.Duration // has passed, and is not yet in the state's clock
}

// Run advances the clock and the graces that are due, and reports whether more are.
func (g *GraceTimer) Run(d *metadata.Draft, now time.Time) (more bool) {
	if d.Counts.GraceTopics == 0 {
		g.last, g.unwritten = time.Time{}, 0
		return false
	}
	if !g.last.IsZero() {
		g.unwritten += max(0, min(now.Sub(g.last), longestStep))
	}
	g.last = now
	clock := d.GraceClock + graceTime(g.unwritten)
	if clock > d.GraceClock && (g.unwritten >= GraceTick || d.NextGrace().Grace.Due <= clock) {
		d.Append(&metadata.TickGraces{Clock: clock})
		g.unwritten %= time.Millisecond
	}
	for t := d.NextGrace(); t != nil && t.Grace.Due <= clock; t = d.NextGrace() {
		if d.Full() {
			return true
		}
		d.Because(metadata.Cause{Reason: "the timer of a deletion's grace", By: t.Queued.By})
		g.unwritten = 0 // under a millisecond, which is no part of the phase that begins now
		g.Rules.endPhase(d, t)
	}
	return false
}

func (r Rules) endPhase(d *metadata.Draft, t *metadata.Topic) {
	switch grace := t.Grace; {
	case grace.Phase == metadata.GraceWaiting:
		r.Log.Warn("a deleted topic goes offline, and `controllerd topics undelete` brings it back until its grace ends",
			"topic", t.Name, "grace", time.Duration(grace.Length)*time.Millisecond, "by", t.Queued.By)
		r.Machine.SetGrace(d, t, &metadata.Grace{Phase: metadata.GraceSuspended, Due: d.GraceClock + grace.Length, Length: grace.Length})
	case r.spare(d, t):
	case grace.Phase == metadata.GraceEnding:
		r.remove(d, t, *t.Queued)
	default:
		r.endGrace(d, t)
	}
}

// endGrace removes a queued topic, or starts to if it needs its leaders for that.
func (r Rules) endGrace(d *metadata.Draft, t *metadata.Topic) {
	tiered, _ := t.Config.Get("remote.storage.enable")
	if on, _ := configdef.ParseBool(configdef.Trim(tiered)); on && t.Suspended() {
		r.Machine.SetGrace(d, t, &metadata.Grace{Phase: metadata.GraceEnding, Due: d.GraceClock + graceTime(remoteDeletionLead)})
		return
	}
	r.Log.Info("removing a deleted topic for good", "topic", t.Name, "topic_id", t.ID)
	r.remove(d, t, *t.Queued)
}

// Suspend ends a topic's wait for its open transactions.
func (r Rules) Suspend(d *metadata.Draft, id uuid.UUID) {
	if t := d.Topic(id); t != nil && t.Grace != nil && t.Grace.Phase == metadata.GraceWaiting {
		due := *t.Grace
		due.Due = d.GraceClock
		r.Machine.SetGrace(d, t, &due)
	}
}

// Undelete withdraws the deletion of a topic that is still in the metadata.
func (r Rules) Undelete(d *metadata.Draft, name, by string) error {
	t, err := queuedTopic(&d.State, name)
	if err != nil {
		return err
	}
	r.Log.Warn("undeleting a topic", "topic", name, "by", by)
	r.Withdraw(d, t)
	return nil
}

// Withdraw makes a queued topic an ordinary one again.
func (r Rules) Withdraw(d *metadata.Draft, t *metadata.Topic) {
	id := t.ID
	if t.Grace != nil {
		r.Machine.SetGrace(d, t, nil)
	}
	d.Append(&metadata.MarkTopic{Topic: id, GrownAt: d.Topic(id).GrownAt})
	// A closed topic is never due, and needs its offsets for a write to show.
	if usage := d.Usage(id); usage.Closure.Open() && usage.Use != (metadata.Use{}) {
		d.Append(&metadata.MarkUse{Topic: id}) // or the next sweep would find it due again
	}
}

// Purge ends the wait of a queued topic.
func (r Rules) Purge(d *metadata.Draft, caller request.Caller, name string) error {
	if !mayDelete(caller, name) {
		return request.Refuse(kerr.TopicAuthorizationFailed, "%s may not delete this topic.", caller.Name())
	}
	t, err := queuedTopic(&d.State, name)
	if err != nil {
		return err
	}
	if err := r.Check(&d.State, t); err != nil {
		return err
	}
	if t.Grace == nil || t.Grace.Phase != metadata.GraceEnding {
		r.endGrace(d, t)
	}
	return nil
}

func queuedTopic(s *metadata.State, name string) (*metadata.Topic, error) {
	switch t := s.TopicNamed(name); {
	case t == nil:
		return nil, request.Refuse(kerr.UnknownTopicOrPartition,
			"There is no topic %.249q. If it was removed, `controllerd deletions --history` tells of it.", name)
	case t.Queued == nil:
		return nil, request.Refuse(kerr.InvalidRequest, "Topic %q is not being deleted.", name)
	default:
		return t, nil
	}
}
