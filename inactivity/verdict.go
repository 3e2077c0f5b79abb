package inactivity

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/metadata"
)

// activeSweeps is how long a topic stays marked active after its last use,
// so that one that is written now and then does not cost a record each time.
// Only this much of its idle time can be lost with the leader.
const activeSweeps = 10

const recentlyUsed = "it was written to, or lost its last subscription, a few sweeps ago or less"

// evaluation is the judging of one topic on one survey.
type evaluation struct {
	*Settings
	topic  *metadata.Topic
	policy policy
	survey *Survey
	seen   sighting
	blind  bool
	open   bool // neither closed nor on its way
	clock  metadata.WatchTime
	was    metadata.Use
	period idlePeriod // the verdict updates it
	// undeletable is why a request to delete the topic would be refused, or nil.
	undeletable func() error
}

func (r *Rules) evaluate(
	s *metadata.State, settings *Settings, t *metadata.Topic, survey *Survey, blind bool, clock metadata.WatchTime,
) *evaluation {
	usage := s.Usage(t.ID)
	e := &evaluation{
		Settings: settings, topic: t, policy: settings.policy(t), survey: survey, seen: survey.sight(s, t),
		blind: blind, open: usage.Closure.Open(), clock: clock, was: usage.Use, period: idlePeriod{usage.Ends, usage.QuietSince},
		undeletable: func() error { return r.Deletions.Check(s, t) },
	}
	if e.period.ends == 0 {
		e.period = r.recent[t.ID]
	}
	if !e.open {
		e.policy.mode = noSubscriptions // any subscription reopens
	}
	return e
}

// verdict looks for signs of use first, since those count in any survey. Only
// a whole one can show that there are none.
func (e *evaluation) verdict(purposes purposes) metadata.Use {
	if e.policy.exemption != "" {
		e.period = idlePeriod{}
		return e.busy(metadata.StageExempt, e.policy.exemption)
	}
	if group, found := e.survey.subscriber(e.topic, e.policy.mode); found {
		e.period = idlePeriod{}
		if e.policy.mode == caughtUp {
			return e.busy(metadata.StageActive, fmt.Sprintf("group %.200q has not caught up", group))
		}
		return e.busy(metadata.StageActive, fmt.Sprintf("group %.200q subscribes to it", group))
	}
	switch active := e.was.Verdict == metadata.StageActive; {
	case e.seen.ends != 0 && e.period.ends != 0 && e.seen.ends != e.period.ends:
		e.period = idlePeriod{e.seen.ends, e.clock}
		return e.busy(metadata.StageActive, recentlyUsed)
	case e.blind:
		return e.was
	case e.seen.doubt != "":
		return e.quiet(metadata.StageUnknown, e.seen.doubt)
	case e.period.ends == 0 && !active:
		e.period = idlePeriod{e.seen.ends, e.clock}
		return e.quiet(metadata.StageUnknown, "it has been seen once, and the next sweep shows whether it is written to")
	case e.period.ends == 0:
		e.period = idlePeriod{e.seen.ends, e.clock}
		return e.busy(metadata.StageActive, recentlyUsed)
	case active && e.idle() < watchTime(min(activeSweeps*e.Interval, e.policy.limit/activeSweeps)):
		return e.was
	}
	switch purpose := purposes.of(e.topic); {
	case purpose != "" && e.open && !e.close: // closing loses nothing
		return e.quiet(metadata.StageExempt, purpose+", so it is never deleted for inactivity")
	case e.idle() < watchTime(e.policy.limit):
		return e.quiet(metadata.StageIdle, "it is unused, but not yet for "+limitKey)
	}
	return e.inactiveVerdict()
}

// inactiveVerdict is the verdict on a topic that has been idle for long enough.
func (e *evaluation) inactiveVerdict() metadata.Use {
	switch {
	case !e.close && !e.delete:
		return e.quiet(metadata.StageInactive, "neither closing nor deleting is on")
	case e.topic.Reassigning():
		return e.quiet(metadata.StageInactive, "it is being reassigned")
	case e.close && e.dryRun:
		return e.quiet(metadata.StageInactive, "it would be closed, but this is a dry run")
	case e.close:
		return e.quiet(metadata.StageInactive, "it was unused for "+limitKey)
	case e.seen.records > 0:
		// The brokers empty a topic whose retention has passed. They alone know
		// the retention in force, and the timestamps that it applies to.
		return e.quiet(metadata.StageRetained, "it holds records that its retention has kept")
	case errors.Is(e.undeletable(), kerr.TopicDeletionDisabled):
		return e.quiet(metadata.StageInactive, "it would be deleted, but delete.topic.enable is false")
	case e.undeletable() != nil:
		return e.quiet(metadata.StageInactive, "it is not deleted. "+e.undeletable().Error())
	case e.dryRun:
		return e.quiet(metadata.StageDue, "it would be deleted, but this is a dry run")
	}
	use := e.quiet(metadata.StageDue, "it is empty and unused, and will be deleted when its notice has run out")
	use.Noticed, use.NoticedAt = true, e.clock
	if e.was.Noticed {
		use.NoticedAt = e.was.NoticedAt
	}
	return use
}

func (e *evaluation) idle() metadata.WatchTime { return e.clock - e.period.since }

func (e *evaluation) busy(verdict metadata.Stage, reason string) metadata.Use {
	return metadata.Use{Verdict: verdict, Reason: reason, LastError: e.was.LastError}
}

func (e *evaluation) quiet(verdict metadata.Stage, reason string) metadata.Use {
	return metadata.Use{Verdict: verdict, Reason: reason, Ends: e.period.ends, QuietSince: e.period.since, LastError: e.was.LastError}
}

// closes reports whether the verdict calls for closing the topic now.
func (e *evaluation) closes(use metadata.Use) bool {
	return use.Verdict == metadata.StageInactive && !e.blind && e.close && !e.dryRun && !e.topic.Reassigning()
}

// deletes reports whether the verdict calls for deleting the topic now.
func (e *evaluation) deletes(use metadata.Use) bool {
	return use.Noticed && e.open && !e.blind && e.clock-use.NoticedAt >= watchTime(e.policy.notice)
}
