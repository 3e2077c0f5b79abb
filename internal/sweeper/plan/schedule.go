// Package plan is the sweeper without I/O: when it acts, which surveys a sweep
// takes, and what it hands to the writer. The sweeper and the simulation both drive it.
package plan

import (
	"time"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

const (
	// pollPeriod is how soon a change of settings is noticed.
	pollPeriod = time.Second
	// movePeriod is how soon a move that has ended gives its place to another.
	movePeriod = 250 * time.Millisecond
)

// Step is what one of the sweeper's two loops does next. It has a job, a sweep or neither.
type Step struct {
	Job   core.Job
	Sweep *Sweep
	// Pause lies between the end of this step and the next.
	Pause time.Duration
}

// Schedule times the sweeps of one leadership.
type Schedule struct {
	Config inactivity.Config

	last time.Time // when a sweep began
}

// Next starts a sweep if one is due, and notes it when nothing calls for sweeps any more.
func (s *Schedule) Next(state *metadata.State, now time.Time) Step {
	settings, _ := s.Config.Settings(state) // the rules and the report tell of errors
	if !settings.Watching(state, now) {
		s.last = time.Time{}
		if state.Watch().SweptAt == 0 {
			return Step{Pause: pollPeriod}
		}
		return Step{Job: Job((*inactivity.Rules).Rest), Pause: pollPeriod}
	}
	if left := settings.Interval - now.Sub(s.last); left > 0 {
		return Step{Pause: min(pollPeriod, left)}
	}
	s.last = now
	return Step{Sweep: &Sweep{config: s.Config}, Pause: min(pollPeriod, settings.Interval/10)} // brokers get a rest even if sweeps overrun
}

// NextMove carries on the topics that are closing or reopening, if there are any.
func NextMove(state *metadata.State, _ time.Time) Step {
	if counts := state.StageCounts(); counts[metadata.StageClosing]+counts[metadata.StageReopening] > 0 {
		return Step{Job: Job((*inactivity.Rules).Move), Pause: movePeriod}
	}
	return Step{Pause: pollPeriod}
}

// Job makes a job for the writer of one of the rules.
func Job(rule func(*inactivity.Rules, *metadata.Draft)) core.Job {
	return core.Once(func(c *core.Core, d *metadata.Draft) { rule(c.Inactivity, d) })
}
