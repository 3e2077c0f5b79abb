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
	"github.com/controllerd/controllerd/internal/sweeper/plan"
	"github.com/controllerd/controllerd/internal/sweeper/survey"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
)

// Sweeper belongs to one node.
type Sweeper struct {
	Config inactivity.Config
	Client *survey.Client
	Raft   *raftnode.Node
	FSM    *fsm.FSM
	Peers  client.Dialer // reaches the leader

	leadership atomic.Pointer[leadership]
}

// leadership is the sweeper's part in one leadership.
type leadership struct {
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
	l := &leadership{
		Sweeper: s, leader: leader, began: time.Now(), wake: make(chan struct{}, 1), looking: make(chan struct{}, 1),
	}
	s.leadership.Store(l)
	defer s.leadership.Store(nil)
	var moves sync.WaitGroup
	defer moves.Wait()
	moves.Go(func() { l.follow(ctx, plan.NextMove, nil) })
	schedule := plan.Schedule{Config: s.Config}
	l.follow(ctx, schedule.Next, l.wake)
}

var inactive = metadata.Cause{Reason: "the rules for inactive topics"}

// now reads the monotonic clock.
func (l *leadership) now() time.Duration { return time.Since(l.began) }

// follow takes the steps that next gives, until the context ends. A step that
// fails is not repeated: the next one starts from the committed state.
func (l *leadership) follow(ctx context.Context, next func(*metadata.State, time.Time) plan.Step, wake <-chan struct{}) {
	for ctx.Err() == nil {
		step := next(l.state(), time.Now())
		switch {
		case step.Job != nil:
			_ = l.leader.Do(core.Because(inactive, step.Job))
		case step.Sweep != nil:
			_ = l.exclusively(ctx, func() error { return l.sweep(ctx, step.Sweep) })
		}
		select {
		case <-time.After(step.Pause):
		case <-wake:
		case <-ctx.Done():
		}
	}
}

func (l *leadership) exclusively(ctx context.Context, look func() error) error {
	select {
	case l.looking <- struct{}{}:
		defer func() { <-l.looking }()
		return look()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *leadership) take(ctx context.Context, s *metadata.State, topics []*metadata.Topic) *inactivity.Survey {
	began := l.now()
	v := l.Client.Take(ctx, l.Raft.ClusterID(), s, topics)
	v.Began = began
	return v
}

func (l *leadership) sweep(ctx context.Context, sweep *plan.Sweep) error {
	var sizes map[uuid.UUID]int64
	if state := l.state(); state.Format >= metadata.Format2 {
		sizes = l.Client.Measure(ctx, l.Raft.ClusterID(), state)
	}
	for !sweep.Done() {
		state := l.state()
		v := l.take(ctx, state, sweep.Subjects(state))
		v.Sizes = sizes
		if err := l.leader.Do(core.Because(inactive, sweep.Judge(v, l.now))); err != nil {
			return err
		}
	}
	return nil
}
