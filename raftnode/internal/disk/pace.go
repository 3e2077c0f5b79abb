package disk

import (
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

const (
	// minSlowWrite keeps short timers from calling an ordinary disk slow.
	minSlowWrite = 100 * time.Millisecond
	// warnEvery bounds the warnings about a disk that is slow on and off.
	warnEvery = time.Minute
)

// Pace times the writes that commits and elections wait for. The store makes one of
// them at a time.
type Pace struct {
	dir   string
	limit time.Duration // a write that takes longer is slow
	clock *wait.Clock
	log   hclog.Logger

	mu       sync.Mutex
	step     string        // of the write under way, or empty
	began    time.Duration // that write
	last     time.Duration // how long the write before it took
	streak   streak
	warned   bool // of this streak
	warnedAt time.Time
}

// streak is a run of slow writes.
type streak struct {
	writes int
	total  time.Duration
}

func (s streak) plus(write time.Duration) streak { return streak{s.writes + 1, s.total + write} }

// lasting tells a slow disk from one that has stalled once.
func (s streak) lasting() bool { return s.writes > 1 }

// NewPace returns the pace of a disk that has not been written to.
func NewPace(dir string, limits wait.Limits, clock *wait.Clock, log hclog.Logger) *Pace {
	return &Pace{dir: dir, limit: max(limits.Timeout, minSlowWrite), clock: clock, log: log}
}

func (p *Pace) measure(step string) (finished func()) {
	if step != store.StepAppend && step != store.StepTerm && step != store.StepVote {
		return func() {}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step, p.began = step, p.clock.Now()
	return p.finish
}

func (p *Pace) finish() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step, p.last = "", p.clock.Since(p.began)
	if p.last <= p.limit {
		if p.warned {
			p.log.Info("the disk is no longer slow", "directory", p.dir)
		}
		p.streak, p.warned = streak{}, false
		return
	}
	p.streak = p.streak.plus(p.last)
	if p.streak.lasting() && !p.warned && time.Since(p.warnedAt) > warnEvery {
		p.warned, p.warnedAt = true, time.Now()
		p.log.Warn("the disk is slow, and writes and elections wait for it", "directory", p.dir, "write", p.last.Round(time.Millisecond))
	}
}

// current returns for how long the write under way has run. It needs mu.
func (p *Pace) current() time.Duration {
	if p.step == "" {
		return 0
	}
	return p.clock.Since(p.began)
}

// WriteTime returns how long the last write took, or this one has if that is longer.
func (p *Pace) WriteTime() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return max(p.last, p.current())
}

// SlowFor returns how long the present run of slow writes has taken, or zero if
// the disk is not slow.
func (p *Pace) SlowFor() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.streak
	if current := p.current(); current > p.limit {
		s = s.plus(current)
	}
	if !s.lasting() {
		return 0
	}
	return s.total
}

// Slow reports whether the latest writes have all been slow.
func (p *Pace) Slow() bool { return p.SlowFor() > 0 }

// Voting reports whether a term or a vote is being stored.
func (p *Pace) Voting() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.step == store.StepTerm || p.step == store.StepVote
}
