package writer

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/feed"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/raftnode"
)

var errAbandoned = errors.New("the leadership was given away while the writer was stuck")

// writer is the goroutine that decides and commits, for one leadership. It implements core.Log.
type writer struct {
	*raftLog
	controller *Controller
	core       *core.Core
	leader     *Leader

	membership <-chan struct{} // closed when Raft's members may have changed
	decided    time.Time       // when the latest commit began
	complaints logging.Throttle
}

func newWriter(c *Controller, log *raftLog) *writer {
	var seed [32]byte
	_, _ = cryptorand.Read(seed[:]) // it never fails
	clusterID := c.config.Raft.ClusterID()
	rules := core.New(c.config.Shared, clusterID, c.state(), time.Now(), rand.NewChaCha8(seed))
	leader := &Leader{
		Feed: &feed.Server{
			ClusterID: clusterID, Began: time.Now(), Throttle: rules.ISR.Throttle, Sessions: rules.Brokers.Sessions,
			MaxRetention: c.config.MaxRetention,
			Snapshots:    feed.Snapshots{Create: func() (feed.File, error) { return c.config.Scratch() }},
		},
		state: c.state, brokers: rules.Brokers, queue: newQueue(c.config.QueueSize),
		wake: make(chan struct{}, 1), done: make(chan struct{}),
	}
	leader.end = sync.OnceFunc(func() {
		c.setLeader(nil)
		close(leader.done)
	})
	w := &writer{raftLog: log, controller: c, core: rules, leader: leader, membership: c.config.Raft.Changed()}
	rules.Periodic = slices.Insert(rules.Periodic, 0, w.followMembership)
	rules.Blind = leader.Feed.Blind
	rules.Brokers.Seen = func(id metadata.BrokerID) metadata.Offset { return leader.Feed.Seen(id, time.Now()) }
	return w
}

func (w *writer) run(ctx context.Context, tasks []Task) error {
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	c := w.controller
	c.watchdog.work()
	defer func() {
		c.watchdog.wait()
		w.leader.end()
		cancel()
		running.Wait()
		w.leader.Feed.Snapshots.Close()
		w.core.Close()
	}()
	if err := w.core.Open(w, w.reign.Term(), c.Quorum(c.state().Voters), time.Now); err != nil {
		return err
	}
	c.log.Info("now the active controller", "term", w.reign.Term(), "epoch", c.state().Epoch())
	c.failure.Store(nil)
	c.setLeader(w.leader)
	for _, task := range tasks {
		running.Go(func() { task(ctx, w.leader) })
	}
	return w.loop(ctx)
}

func (w *writer) loop(ctx context.Context) (err error) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for more := true; ctx.Err() == nil && !w.controller.state().Retired; {
		if w.controller.Leader() != w.leader {
			return errAbandoned
		}
		w.controller.watchdog.wait()
		if !more {
			timer.Reset(w.core.Idle(time.Now()))
			w.await(ctx, timer.C)
		}
		w.controller.watchdog.work()
		more, err = w.turn()
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// await returns when there may be something to do.
func (w *writer) await(ctx context.Context, due <-chan time.Time) {
	q := w.leader.queue
	select {
	case q.first = <-q.urgent:
	case q.first = <-q.ordinary:
	case <-w.leader.wake:
	case <-w.membership:
	case <-due:
	case <-ctx.Done():
	}
}

// turn decides, commits and answers one batch, and reports whether work is left.
func (w *writer) turn() (more bool, err error) {
	started, q, feed := time.Now(), w.leader.queue, w.leader.Feed
	released := feed.Throttle.Released()
	batch, err := w.core.Turn(w, q, time.Now)
	w.report(batch.Faults)
	if err != nil {
		if errors.Is(err, raftnode.ErrControllerMoved) && len(batch.Decided) > 0 {
			w.controller.log.Warn("the controller moved while requests were being committed; they may or may not take effect",
				"requests", len(batch.Decided), "error", err)
		}
		return false, err
	}
	if feed.Throttle.Released() != released {
		feed.Wake()
	}
	if w.decided.After(started) {
		q.expect(len(batch.Decided)+len(q.ordinary), time.Since(w.decided))
		w.controller.Stats.measure(batch.Decided, started, w.decided)
	}
	for _, r := range batch.Decided {
		r.Answer(nil)
	}
	return batch.More, nil
}

// Commit implements core.Log.
func (w *writer) Commit(d *metadata.Draft) error {
	w.decided = time.Now()
	w.controller.watchdog.wait()
	defer w.controller.watchdog.work()
	if err := w.raftLog.Commit(d); err != nil {
		return err
	}
	w.controller.Stats.Batches.Inc()
	image := w.fsm.Image()
	w.leader.Feed.Publish(image.State, image.Feed, w.decided)
	return nil
}

func (w *writer) followMembership(d *metadata.Draft, _ time.Time) (more bool) {
	select {
	case <-w.membership:
		w.membership = w.controller.config.Raft.Changed()
		w.controller.Quorum(d.Voters).Publish(d)
	default:
	}
	return false
}

func (w *writer) report(faults []error) {
	for _, fault := range faults {
		w.controller.Stats.Faults.Inc()
		if cause, _, _ := strings.Cut(fault.Error(), "\n"); w.complaints.Allow(cause, time.Now()) {
			w.controller.log.Error("a decision failed, and nothing of it was written; this is a bug", "error", fault)
		}
	}
}
