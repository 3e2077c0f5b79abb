package sweeper

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/sweeper/plan"
	"github.com/controllerd/controllerd/internal/writer"
)

// Commands returns the handlers of the commands.
func (s *Sweeper) Commands() []adminapi.Handler {
	return []adminapi.Handler{
		adminapi.ReportCommand.Handle(s.serveReport), adminapi.CloseCommand.Handle(s.close), adminapi.ReopenCommand.Handle(s.reopen),
		adminapi.WatchCommand.Handle(func(context.Context, request.Caller, struct{}) (struct{}, error) { return struct{}{}, s.want() }),
	}
}

func (s *Sweeper) serveReport(ctx context.Context, caller request.Caller, page inactivity.Page) (inactivity.Report, error) {
	if s.leadership.Load() == nil {
		return inactivity.Report{}, writer.ErrMoved
	}
	report, err := s.Report(ctx, page, true)
	report.Topics = slices.DeleteFunc(report.Topics, func(t inactivity.TopicReport) bool {
		return !caller.May(kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeTopic, t.Name)
	})
	return report, err
}

func (s *Sweeper) want() error {
	l := s.leadership.Load()
	if l == nil {
		return writer.ErrMoved
	}
	err := l.leader.Do(plan.Job((*inactivity.Rules).Want))
	select {
	case l.wake <- struct{}{}:
	default:
	}
	return err
}

func (s *Sweeper) close(ctx context.Context, _ request.Caller, name string) (inactivity.TopicReport, error) {
	return s.change(ctx, name, func(l *leadership) decision {
		state := s.state()
		v := &inactivity.Survey{Base: state}
		if topic := state.TopicNamed(name); topic != nil {
			v = l.take(ctx, state, []*metadata.Topic{topic})
		}
		return func(r *inactivity.Rules, d *metadata.Draft) error { return r.Close(d, name, v) }
	})
}

func (s *Sweeper) reopen(ctx context.Context, _ request.Caller, name string) (inactivity.TopicReport, error) {
	return s.change(ctx, name, func(l *leadership) decision {
		return func(r *inactivity.Rules, d *metadata.Draft) error { return r.Reopen(d, name) }
	})
}

type decision func(*inactivity.Rules, *metadata.Draft) error

// change prepares a decision about one topic, commits it, and describes the result.
func (s *Sweeper) change(ctx context.Context, name string, prepare func(*leadership) decision) (report inactivity.TopicReport, err error) {
	l := s.leadership.Load()
	if l == nil {
		return report, writer.ErrMoved
	}
	var refusal error
	err = l.exclusively(ctx, func() error {
		decide := prepare(l)
		return l.leader.DoFor(ctx, plan.Job(func(r *inactivity.Rules, d *metadata.Draft) {
			refusal = decide(r, d)
			if refusal == nil {
				report = s.Config.Describe(&d.State, d.TopicNamed(name))
			}
		}))
	})
	if err != nil {
		return inactivity.TopicReport{}, err
	}
	return report, refusal
}
