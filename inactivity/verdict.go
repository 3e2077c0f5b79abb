package inactivity

import (
	"fmt"

	"github.com/controllerd/controllerd/internal/metadata"
)

// settlingSweeps is how long a topic stays marked active after its last use,
// so that one that is written now and then does not cost a record each time.
// Only this much of its idle time can be lost with the leader.
const settlingSweeps = 10

const recentlyUsed = "it was written to, or lost its last subscription, a few sweeps ago or less"

// trial is the judging of one topic on one survey.
type trial struct {
	*Settings
	topic  *metadata.Topic
	policy policy
	survey *Survey
	seen   sighting
	blind  bool
	clock  metadata.WatchTime
	was    metadata.Use
	lull   lull // the verdict updates it
	// mayDelete is delete.topic.enable.
	mayDelete bool
}

func (r *Rules) trial(s *metadata.State, settings *Settings, t *metadata.Topic, survey *Survey, blind bool, clock metadata.WatchTime) *trial {
	usage := s.Usage(t.ID)
	c := &trial{
		Settings: settings, topic: t, policy: settings.policy(t), survey: survey, seen: survey.sight(s, t),
		blind: blind, clock: clock, was: usage.Use, lull: lull{usage.Ends, usage.QuietSince}, mayDelete: r.Deletions.Enable,
	}
	if c.lull.ends == 0 {
		c.lull = r.recent[t.ID]
	}
	if !usage.Closure.Open() {
		c.policy.mode = noSubscriptions // any subscription reopens
	}
	return c
}

// verdict looks for signs of use first, since those count in any survey. Only
// a whole one can show that there are none.
func (c *trial) verdict() metadata.Use {
	if c.policy.exemption != "" {
		c.lull = lull{}
		return c.busy(metadata.StageExempt, c.policy.exemption)
	}
	if group, found := c.survey.subscriber(c.topic, c.policy.mode); found {
		c.lull = lull{}
		if c.policy.mode == caughtUp {
			return c.busy(metadata.StageActive, fmt.Sprintf("group %.200q has not caught up", group))
		}
		return c.busy(metadata.StageActive, fmt.Sprintf("group %.200q subscribes to it", group))
	}
	switch active := c.was.Verdict == metadata.StageActive; {
	case c.seen.ends != 0 && c.lull.ends != 0 && c.seen.ends != c.lull.ends:
		c.lull = lull{c.seen.ends, c.clock}
		return c.busy(metadata.StageActive, recentlyUsed)
	case c.blind:
		return c.was
	case c.seen.doubt != "":
		return c.quiet(metadata.StageUnknown, c.seen.doubt)
	case c.lull.ends == 0 && !active:
		c.lull = lull{c.seen.ends, c.clock}
		return c.quiet(metadata.StageUnknown, "it has been seen once, and the next sweep shows whether it is written to")
	case c.lull.ends == 0:
		c.lull = lull{c.seen.ends, c.clock}
		return c.busy(metadata.StageActive, recentlyUsed)
	case active && c.idle() < watchTime(min(settlingSweeps*c.Interval, c.policy.limit/settlingSweeps)):
		return c.was
	case c.idle() < watchTime(c.policy.limit):
		return c.quiet(metadata.StageIdle, "it is unused, but not yet for "+limitKey)
	}
	return c.sentence()
}

// sentence is the verdict on a topic that has been idle for long enough.
func (c *trial) sentence() metadata.Use {
	switch {
	case !c.close && !c.delete:
		return c.quiet(metadata.StageInactive, "neither closing nor deleting is on")
	case c.topic.Reassigning():
		return c.quiet(metadata.StageInactive, "it is being reassigned")
	case c.close && c.dryRun:
		return c.quiet(metadata.StageInactive, "it would be closed, but this is a dry run")
	case c.close:
		return c.quiet(metadata.StageInactive, "it was unused for "+limitKey)
	case c.seen.records > 0:
		// The brokers empty a topic whose retention has passed. They alone know
		// the retention in force, and the timestamps that it applies to.
		return c.quiet(metadata.StageRetained, "it holds records that retention or compaction has kept")
	case !c.mayDelete:
		return c.quiet(metadata.StageInactive, "it would be deleted, but delete.topic.enable is false")
	case c.dryRun:
		return c.quiet(metadata.StageDue, "it would be deleted, but this is a dry run")
	}
	use := c.quiet(metadata.StageDue, "it is empty and unused, and will be deleted when its notice has run out")
	if use.Noticed, use.NoticedAt = true, c.clock; c.was.Noticed {
		use.NoticedAt = c.was.NoticedAt
	}
	return use
}

func (c *trial) idle() metadata.WatchTime { return c.clock - c.lull.since }

func (c *trial) busy(verdict metadata.Stage, reason string) metadata.Use {
	return metadata.Use{Verdict: verdict, Reason: reason, LastError: c.was.LastError}
}

func (c *trial) quiet(verdict metadata.Stage, reason string) metadata.Use {
	return metadata.Use{Verdict: verdict, Reason: reason, Ends: c.lull.ends, QuietSince: c.lull.since, LastError: c.was.LastError}
}

// closes reports whether the verdict calls for closing the topic now.
func (c *trial) closes(use metadata.Use) bool {
	return use.Verdict == metadata.StageInactive && !c.blind && c.close && !c.dryRun && !c.topic.Reassigning()
}

// deletes reports whether the verdict calls for deleting the topic now.
func (c *trial) deletes(use metadata.Use) bool {
	return use.Noticed && !c.blind && c.clock-use.NoticedAt >= watchTime(c.policy.notice)
}
