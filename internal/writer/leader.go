package writer

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/brokers"
	"github.com/controllerd/controllerd/internal/rules/core"
)

// ErrMoved is the outcome of a job that the end of the leadership cut off. It
// may or may not have taken effect.
var ErrMoved = request.Refuse(kerr.NotController, "The controller has moved.")

// Leader is what any goroutine may use of one leadership. The rules are reached
// only through a job, which runs on the writer's goroutine.
type Leader struct {
	Feed *feed.Server

	state   func() *metadata.State
	brokers *brokers.Rules // for Hear, which alone is safe here
	queue   *queue
	wake    chan struct{}
	done    chan struct{}
	end     func() // closes done; it may be called again

	headStart atomic.Pointer[headStart] // of the latest crash
}

// Do runs a job, and returns when what it wrote is committed and applied here.
// A job that writes nothing waits for a commit too, as proof that the state it
// read was the latest. Short of a bug, the only error is ErrMoved.
func (l *Leader) Do(job core.Job) error { return l.submit(l.queue.ordinary, job) }

type causeKey struct{}

// WithCause returns a context whose jobs DoFor gives a cause.
func WithCause(ctx context.Context, cause metadata.Cause) context.Context {
	return context.WithValue(ctx, causeKey{}, cause)
}

// DoFor is Do for an operator's command, whose context says who asked.
func (l *Leader) DoFor(ctx context.Context, job core.Job) error {
	if cause, ok := ctx.Value(causeKey{}).(metadata.Cause); ok {
		job = core.Because(cause, job)
	}
	return l.Do(job)
}

func (l *Leader) submit(queue chan<- *queued, job core.Job) error {
	r := &queued{job: job, since: time.Now(), answered: make(chan struct{})}
	select {
	case queue <- r:
	case <-l.done:
		return ErrMoved
	}
	select {
	case <-r.answered:
		return r.err
	case <-l.done:
	}
	select {
	case <-r.answered:
		return r.err
	default:
		return ErrMoved
	}
}

// Queued returns how many requests wait for the writer, heartbeats aside.
func (l *Leader) Queued() int { return len(l.queue.ordinary) }

// Done returns a channel that is closed when the leadership has ended.
func (l *Leader) Done() <-chan struct{} { return l.done }

// Hear answers a heartbeat, through the writer only if it calls for a change.
func (l *Leader) Hear(req *kmsg.BrokerHeartbeatRequest, resp *kmsg.BrokerHeartbeatResponse) error {
	state := l.state()
	if !l.brokers.Hear(state, req, resp, time.Now()) {
		decide := func(c *core.Core, d *metadata.Draft) { c.Brokers.Heartbeat(d, req, resp) }
		if err := l.submit(l.queue.urgent, core.Once(decide)); err != nil {
			return err
		}
	} else if state.Counts.RemovedTopics > 0 || state.Counts.Replicas[metadata.ReplicaNew] > 0 {
		select {
		case l.wake <- struct{}{}: // its offset may acknowledge some of them
		default:
		}
	}
	if resp.IsFenced && !req.WantFence {
		l.Feed.Wake() // its logs are open, so its feed is no longer held
	}
	return nil
}

// FenceCrashed fences a broker whose process is known to be dead, ahead of the requests
// that wait. It reports false if that process was out of service already.
func (l *Leader) FenceCrashed(id metadata.BrokerID, epoch int64) (bool, error) {
	var fenced bool
	decide := func(c *core.Core, d *metadata.Draft) {
		if fenced = c.Brokers.FenceCrashed(d, id, epoch); fenced {
			l.headStart.Store(newHeadStart(l.state(), &d.State, time.Now()))
		}
	}
	if err := l.submit(l.queue.urgent, core.Once(decide)); err != nil {
		return false, err
	}
	return fenced, nil
}
