package plan

import (
	"time"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

// Sweep takes one survey of all topics, and a second of those whose notice of
// deletion has run out. Until it is done, its driver surveys the Subjects and
// commits the job from Judge. It is given up if a job fails.
type Sweep struct {
	config   inactivity.Config
	verdicts *inactivity.Sweep // of the first survey
	deleted  bool
}

// Done reports whether no further survey is needed.
func (s *Sweep) Done() bool { return s.verdicts != nil && (len(s.verdicts.Expired) == 0 || s.deleted) }

// Subjects returns the topics of a state whose logs the next survey must cover.
func (s *Sweep) Subjects(state *metadata.State) (topics []*metadata.Topic) {
	if s.verdicts == nil {
		settings, _ := s.config.Settings(state) // the rules and the report tell of errors
		return settings.Subjects(state)
	}
	for _, id := range s.verdicts.Expired {
		if topic := state.Topic(id); topic != nil {
			topics = append(topics, topic)
		}
	}
	return topics
}

// Judge returns the job that acts on a survey. clock is the monotonic one on which the survey began.
func (s *Sweep) Judge(survey *inactivity.Survey, clock func() time.Duration) core.Job {
	if s.verdicts == nil {
		return core.Sliced(func(c *core.Core) func(*metadata.Draft) bool {
			s.verdicts = c.Inactivity.Sweep(survey, clock())
			return s.verdicts.Step
		})
	}
	expired := s.verdicts.Expired
	return func(c *core.Core, d *metadata.Draft) bool {
		for ; len(expired) > 0 && !d.Full(); expired = expired[1:] {
			c.Inactivity.Delete(d, expired[0], survey, clock())
		}
		s.deleted = len(expired) == 0
		return s.deleted
	}
}
