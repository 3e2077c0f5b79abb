package core

import (
	"fmt"
	"runtime/debug"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// maxBatch bounds the requests of one batch, so that a flood of them that
// write nothing cannot keep the batch from committing.
const maxBatch = 1024

// ErrFault is the answer to a request that ran into a bug of ours. It is no
// error that senders retry at once.
var ErrFault = request.Refuse(kerr.UnknownServerError, "The controller could not decide this request; its log says why.")

// Log is the replicated log, as its leader sees it.
type Log interface {
	// State returns what has been committed.
	State() *metadata.State
	// Commit returns once a draft of that state is committed and applied. After an
	// error the draft may still commit.
	Commit(*metadata.Draft) error
}

// Batch is the outcome of one turn.
type Batch struct {
	// Decided are the requests that it has finished. The caller answers them.
	Decided []Request
	// More means that the next turn should follow at once.
	More bool
	// Faults are the bugs that it met. Nothing that they wrote is in the batch.
	Faults []error
}

// Turn decides one batch and commits it. A request that writes nothing waits for
// a commit too, as proof that the state which it read was the latest.
func (c *Core) Turn(log Log, queue Queue, clock func() time.Time) (Batch, error) {
	now := clock()
	t := turn{Core: c, draft: metadata.NewDraft(log.State(), now.UnixMilli(), c.Limits), resumed: len(c.unfinished)}
	if c.Blind != nil {
		t.draft.Blind = c.Blind(&t.draft.State, now)
	}
	t.decideRequests(queue)
	if c.overran {
		// The latest turn was a long one, so the requests that waited for it get this one to themselves.
		c.overran, t.More = false, true
	} else {
		t.decideLargeWork(now)
	}
	t.More = t.More || len(c.unfinished) > 0
	if len(t.Decided) > 0 || !t.draft.Empty() {
		if err := log.Commit(t.draft); err != nil {
			return t.Batch, err
		}
	}
	now = clock()
	c.committed(t.draft.End, now)
	c.warnOfOutages(t.draft.Outages(), t.More, now)
	return t.Batch, nil
}

func (c *Core) committed(end metadata.Offset, now time.Time) {
	if end != c.end {
		c.end, c.grewAt = end, now
	}
	c.ISR.Throttle.Commit(end, now)
}

// turn is a batch that is being decided.
type turn struct {
	*Core
	Batch
	draft   *metadata.Draft
	resumed int // how many of the unfinished jobs are from earlier turns
}

// decideRequests runs the heartbeats, and then other requests until the slice is full.
func (t *turn) decideRequests(queue Queue) {
	for _, r := range queue.Urgent() {
		t.decide(r)
	}
	for taken := 0; taken < maxBatch && !t.draft.Full() && !t.draft.Retired; taken++ {
		r := queue.Next(len(t.Decided))
		if r == nil {
			break
		}
		t.decide(r)
	}
}

// decideLargeWork gives one slice to the jobs that earlier turns left unfinished, and one to the periodic tasks.
func (t *turn) decideLargeWork(now time.Time) {
	t.draft.NewSlice()
	for ; t.resumed > 0 && !t.draft.Full(); t.resumed-- {
		r := t.unfinished[0]
		t.unfinished[0], t.unfinished = nil, t.unfinished[1:]
		t.decide(r)
	}
	t.overran = t.draft.Overran()
	if !t.draft.Retired {
		t.runPeriodic(now)
		t.overran = t.overran || t.draft.Overran()
	}
}

func (t *turn) decide(r Request) {
	var done bool
	switch {
	case !t.draft.Retired && !t.confine(func() { done = r.Decide(t.Core, t.draft) }):
		r.Answer(ErrFault)
	case done:
		t.Decided = append(t.Decided, r)
	default:
		t.unfinished = append(t.unfinished, r)
	}
}

func (t *turn) runPeriodic(now time.Time) {
	t.draft.NewSlice()
	for _, task := range t.Periodic {
		var more bool
		if t.confine(func() { more = task(t.draft, now) }) && more {
			t.More = true
		}
	}
}

// confine runs a rule, and reports whether it was sound. If it panics, or writes
// a record that does not fit, all that it wrote is taken back and the rest of the
// batch goes on. Brokers' sessions are left as they are.
func (t *turn) confine(rule func()) (sound bool) {
	before := t.draft.Savepoint()
	t.draft.Because(metadata.Cause{Reason: "the controller's own work"}) // so that no rule inherits the cause of another
	defer func() {
		if cause := recover(); cause != nil {
			t.draft.Abort(fmt.Sprintf("panic: %v\n%s", cause, debug.Stack()))
		}
		sound = !t.draft.Aborted()
		if !sound {
			t.Faults = append(t.Faults, t.draft.Err())
			t.draft.RollBack(before)
			t.Brokers.ForgetProgress()
			t.ISR.Throttle.NoteRollBack()
		}
	}()
	rule()
	return true
}
