package writer

import (
	"context"
	cryptorand "crypto/rand"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode"
)

// ErrMoved is the outcome of a job that the end of the leadership cut off. It
// may or may not have taken effect.
var ErrMoved = request.Refuse(kerr.NotController, "The controller has moved.")

// errFaulty is the outcome of a job that ran into a bug of ours.
var errFaulty = request.Refuse(kerr.UnknownServerError, "The controller could not decide this request; its log says why.")

// Job decides one request against the draft, on the writer's goroutine. If it
// returns false it is run again on a later draft, after this one has committed.
type Job func(*metadata.Draft) (done bool)

// Once makes a job of a decision that takes one draft.
func Once(decide func(*metadata.Draft)) Job {
	return func(d *metadata.Draft) bool {
		decide(d)
		return true
	}
}

// Leader is one spell of leadership, with all that dies when it ends.
type Leader struct {
	*core.Core

	// What serves the log to brokers.
	Encoder   feed.Encoder
	Snapshots feed.Snapshots
	Readers   feed.Readers

	controller    *Controller
	reign         *raftnode.Reign
	queue, urgent chan *queued
	wake          chan struct{}
	done          chan struct{} // closed once no job will run again
	released      signal.Signal
}

type queued struct {
	job      Job
	queuedAt time.Time
	answered chan struct{}
	err      error // set before answered is closed
}

func newLeader(c *Controller, reign *raftnode.Reign) *Leader {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // it never fails
	return &Leader{
		Core:       core.New(c.Shared, c.Raft.ClusterID(), c.FSM.Image().State, time.Now(), rand.NewChaCha8(seed)),
		Snapshots:  feed.Snapshots{Dir: c.ScratchDir},
		controller: c, reign: reign,
		queue: make(chan *queued, c.QueueSize), urgent: make(chan *queued, c.QueueSize),
		wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
}

func (l *Leader) run(ctx context.Context) error {
	var duties sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		l.controller.setLeader(nil)
		close(l.done)
		cancel()
		duties.Wait()
		l.Snapshots.Close()
		l.Close()
	}()
	w := writer{Leader: l}
	if err := w.open(); err != nil {
		return err
	}
	l.Log.Info("now the active controller", "term", l.reign.Term(), "epoch", l.controller.FSM.Image().Epoch())
	l.controller.setLeader(l)
	for _, duty := range l.controller.Duties {
		duties.Go(func() { duty(ctx, l) })
	}
	return w.run(ctx)
}

// Do runs a job, and returns when what it wrote is committed and applied here.
// A job that writes nothing waits for a commit too, as proof that the state it
// read was the latest. Short of a bug, the only error is ErrMoved.
func (l *Leader) Do(job Job) error { return l.submit(l.queue, job) }

func (l *Leader) submit(queue chan<- *queued, job Job) error {
	r := &queued{job: job, queuedAt: time.Now(), answered: make(chan struct{})}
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
func (l *Leader) Queued() int { return len(l.queue) }

// Wake makes the writer look at its chores.
func (l *Leader) Wake() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Hear answers a heartbeat, through the writer only if it calls for a change.
func (l *Leader) Hear(req *kmsg.BrokerHeartbeatRequest, resp *kmsg.BrokerHeartbeatResponse) error {
	state := l.controller.FSM.Image().State
	if !l.Brokers.Hear(state, req, resp, time.Now()) {
		if err := l.submit(l.urgent, Once(func(d *metadata.Draft) { l.Brokers.Heartbeat(d, req, resp) })); err != nil {
			return err
		}
	} else if state.Counts.RemovedTopics > 0 || state.Counts.Replicas[metadata.ReplicaNew] > 0 {
		l.Wake() // its offset may acknowledge some of them
	}
	if resp.IsFenced && !req.WantFence {
		l.released.Raise() // its logs are open, so its feed is no longer held
	}
	return nil
}

// Done returns a channel that is closed when the leadership has ended.
func (l *Leader) Done() <-chan struct{} { return l.done }

// Released returns a channel that is closed when brokers may have more to read.
func (l *Leader) Released() <-chan struct{} { return l.released.Next() }

// OfferSnapshot returns a snapshot for a broker that the image's log does not
// reach back to.
func (l *Leader) OfferSnapshot(image *fsm.Image) (kraft.SnapshotID, error) {
	return l.Snapshots.Offer(image.State, image.Feed, func() {
		l.ISR.Throttle.ReleaseForSnapshot(time.Now())
		l.released.Raise()
	})
}
