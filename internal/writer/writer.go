package writer

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/raftnode"
)

// maxBatch bounds the requests of one batch, so that a flood of them that
// write nothing cannot keep the batch from committing.
const maxBatch = 1024

// writer is the goroutine that decides and commits.
type writer struct {
	*Leader
	batch      []*queued // finished in the draft in hand
	unfinished []*queued // to be run again, in turn
	company    company
	membership <-chan struct{}
}

func (w *writer) draft(now time.Time) (*fsm.Image, *metadata.Draft) {
	base := w.controller.FSM.Image()
	return base, metadata.NewDraft(base.State, now.UnixMilli(), w.controller.Limits)
}

func (w *writer) open() error {
	base, d := w.draft(time.Now())
	w.membership = w.controller.Raft.Changed()
	w.Open(d, w.reign.Term(), w.controller.Voters(d.Voters))
	w.RegisterMembers(d)
	return w.commit(base, d)
}

func (w *writer) run(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for more := true; ctx.Err() == nil && !w.controller.FSM.Image().Retired; {
		var first *queued
		if !more {
			timer.Reset(w.Rest(time.Now()))
			select {
			case first = <-w.urgent:
			case first = <-w.queue:
			case <-w.wake:
			case <-w.membership:
			case <-timer.C:
			case <-ctx.Done():
			}
		}
		var err error
		if more, err = w.turn(first); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// turn decides and commits one batch, and reports whether work is left.
func (w *writer) turn(first *queued) (more bool, err error) {
	now := time.Now()
	base, d := w.draft(now)
	w.decideRequests(d, first)
	if !d.Retired && !d.Spoiled() {
		w.followMembership(d)
		more = w.Chores(d, now)
	}
	if len(w.batch) == 0 && d.Empty() {
		w.committed(base.End)
		return more || len(w.unfinished) > 0, nil
	}
	w.measure(now)
	decided := time.Now()
	if err := w.commit(base, d); err != nil {
		if errors.Is(err, raftnode.ErrControllerMoved) {
			w.Log.Warn("the controller moved, so a batch is abandoned with its replica changes; it may still commit", "requests", len(w.batch), "error", err)
		}
		return false, err
	}
	w.company = expect(len(w.batch)+len(w.queue), time.Since(decided))
	for _, r := range w.batch {
		close(r.answered)
	}
	clear(w.batch)
	w.batch = w.batch[:0]
	return more || len(w.unfinished) > 0, nil
}

// decideRequests runs heartbeats, then other requests and their company until the
// slice is full, and then gives a slice of its own to the large jobs under way.
func (w *writer) decideRequests(d *metadata.Draft, first *queued) {
	resumed := w.unfinished
	w.unfinished = nil
	if first != nil {
		w.decide(d, first)
	}
	for n := len(w.urgent); n > 0; n-- {
		w.decide(d, <-w.urgent)
	}
	for n := 0; len(w.queue) > 0 && !d.Full() && n < maxBatch; n++ {
		w.decide(d, <-w.queue)
	}
	for len(w.batch) < maxBatch && !d.Full() && !d.Retired && !d.Spoiled() {
		r := w.company.next(w.queue, len(w.batch))
		if r == nil {
			break
		}
		w.decide(d, r)
	}
	d.NewSlice()
	for len(resumed) > 0 && !d.Full() {
		w.decide(d, resumed[0])
		resumed = resumed[1:]
	}
	w.unfinished = append(resumed, w.unfinished...)
}

func (w *writer) decide(d *metadata.Draft, r *queued) {
	if d.Retired || d.Spoiled() {
		w.unfinished = append(w.unfinished, r)
		return
	}
	switch done := runJob(r.job, d); {
	case d.Spoiled():
		// Told to try again, its sender would bring down each leader in turn.
		r.err = errFaulty
		close(r.answered)
	case done:
		w.batch = append(w.batch, r)
	default:
		w.unfinished = append(w.unfinished, r)
	}
}

// runJob confines a rule's panic to the draft, which is all that it has touched
// beside the soft state that is dropped with a failed draft.
func runJob(job Job, d *metadata.Draft) (done bool) {
	defer func() {
		if cause := recover(); cause != nil {
			d.Spoil(fmt.Sprintf("panic: %v\n%s", cause, debug.Stack()))
		}
	}()
	return job(d)
}

func (w *writer) followMembership(d *metadata.Draft) {
	select {
	case <-w.membership:
		w.membership = w.controller.Raft.Changed()
		core.SetVoters(d, w.controller.Voters(d.Voters))
		w.RegisterMembers(d)
	default:
	}
}

func (w *writer) measure(started time.Time) {
	if len(w.batch) == 0 {
		return
	}
	stats := &w.controller.Stats
	stats.Started.Add(float64(len(w.batch)))
	stats.QueueTime.Observe(max(0, started.Sub(w.batch[0].queuedAt).Seconds()*1000))
	stats.ProcessingTime.Observe(time.Since(started).Seconds() * 1000)
}

func (w *writer) commit(base *fsm.Image, d *metadata.Draft) error {
	if err := w.controller.commit(w.reign, base, d); err != nil {
		return err
	}
	w.controller.Stats.Batches.Inc()
	w.committed(d.End)
	return nil
}

func (w *writer) committed(end metadata.Offset) {
	before := w.ISR.Throttle.Released()
	w.Committed(end, time.Now())
	if w.ISR.Throttle.Released() != before {
		w.released.Raise()
	}
}

func (c *Controller) commit(reign *raftnode.Reign, base *fsm.Image, d *metadata.Draft) error {
	if format := reign.Format(); format < fsm.Format {
		return fmt.Errorf("a member reads only entries of format %d, and this release writes format %d", format, fsm.Format)
	}
	entries, err := c.FSM.Propose(reign.Term(), base, d)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := reign.Commit(entry); err != nil {
			return err
		}
	}
	return nil
}
