// Package sweeper runs the search for inactive topics. While its node leads, it
// takes surveys and hands them to the rules on the writer's goroutine. On every
// node it serves the report and the metrics, from replicated state.
package sweeper

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/sweeper/survey"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
)

const (
	// pollPeriod is how soon a change of settings is noticed.
	pollPeriod = time.Second
	// movePeriod is how soon a move that has ended gives its place to another.
	movePeriod = 250 * time.Millisecond
)

// Sweeper belongs to one node.
type Sweeper struct {
	Config inactivity.Config
	Client *survey.Client
	Raft   *raftnode.Node
	FSM    *fsm.FSM
	Peers  client.Dialer // reaches the leader

	term atomic.Pointer[term]
}

// term is the sweeper's part in one leadership.
type term struct {
	*Sweeper
	leader *writer.Leader
	began  time.Time
	wake   chan struct{}
	// looking is held from a survey to its last verdict, so that verdicts are
	// written in the order of their evidence.
	looking chan struct{}
}

func (s *Sweeper) state() *metadata.State { return s.FSM.Image().State }

// settings leaves their errors to the rules and the report.
func (s *Sweeper) settings(state *metadata.State) *inactivity.Settings {
	settings, _ := s.Config.Settings(state)
	return &settings
}

// Lead is the leader's task. It returns when the context ends.
func (s *Sweeper) Lead(ctx context.Context, leader *writer.Leader) {
	t := &term{
		Sweeper: s, leader: leader, began: time.Now(), wake: make(chan struct{}, 1), looking: make(chan struct{}, 1),
	}
	s.term.Store(t)
	defer s.term.Store(nil)
	var moves sync.WaitGroup
	defer moves.Wait()
	moves.Go(func() { t.keepMoving(ctx) })
	t.keepSweeping(ctx)
}

// now reads the monotonic clock.
func (t *term) now() time.Duration { return time.Since(t.began) }

// decide runs one of the rules on the writer's goroutine.
func (t *term) decide(rule func(*inactivity.Rules, *metadata.Draft)) error {
	return t.leader.Do(core.Once(func(c *core.Core, d *metadata.Draft) { rule(c.Inactivity, d) }))
}

// The loops ignore what decide returns: it fails only as the context ends.

func (t *term) keepSweeping(ctx context.Context) {
	var last time.Time
	for ctx.Err() == nil {
		state := t.state()
		settings, pause := t.settings(state), pollPeriod
		switch left := settings.Interval - time.Since(last); {
		case !settings.Watching(state, time.Now()):
			if last = (time.Time{}); state.Watch().SweptAt != 0 {
				_ = t.decide((*inactivity.Rules).Rest)
			}
		case left <= 0:
			last = time.Now()
			_ = t.exclusively(ctx, func() error { return t.sweep(ctx) })
			pause = min(pause, settings.Interval/10) // brokers get a rest even if sweeps overrun
		default:
			pause = min(pause, left)
		}
		select {
		case <-time.After(pause):
		case <-t.wake:
		case <-ctx.Done():
		}
	}
}

func (t *term) keepMoving(ctx context.Context) {
	for ctx.Err() == nil {
		pause := pollPeriod
		if counts := t.state().StageCounts(); counts[metadata.StageClosing]+counts[metadata.StageReopening] > 0 {
			_ = t.decide((*inactivity.Rules).Move)
			pause = movePeriod
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (t *term) exclusively(ctx context.Context, look func() error) error {
	select {
	case t.looking <- struct{}{}:
		defer func() { <-t.looking }()
		return look()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t *term) take(ctx context.Context, s *metadata.State, topics []*metadata.Topic) *inactivity.Survey {
	began := t.now()
	v := t.Client.Take(ctx, t.Raft.ClusterID(), s, topics)
	v.Began = began
	return v
}

func (t *term) sweep(ctx context.Context) error {
	state := t.state()
	v := t.take(ctx, state, t.settings(state).Subjects(state))
	var sweep *inactivity.Sweep
	err := t.leader.Do(core.Sliced(func(c *core.Core) func(*metadata.Draft) bool {
		sweep = c.Inactivity.Sweep(v, t.now())
		return sweep.Step
	}))
	if err != nil || len(sweep.Expired) == 0 {
		return err
	}
	return t.delete(ctx, sweep.Expired)
}

// delete looks once more at topics whose notice has run out.
func (t *term) delete(ctx context.Context, expired []uuid.UUID) error {
	state := t.state()
	var topics []*metadata.Topic
	for _, id := range expired {
		if topic := state.Topic(id); topic != nil {
			topics = append(topics, topic)
		}
	}
	v := t.take(ctx, state, topics)
	return t.leader.Do(func(c *core.Core, d *metadata.Draft) bool {
		for ; len(topics) > 0 && !d.Full(); topics = topics[1:] {
			c.Inactivity.Delete(d, topics[0].ID, v, t.now())
		}
		return len(topics) == 0
	})
}
