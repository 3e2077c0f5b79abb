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
	t := turn{Core: c, draft: metadata.NewDraft(log.State(), now.UnixMilli(), c.Limits)}
	if c.Blind != nil {
		t.draft.Blind = c.Blind(&t.draft.State, now)
	}
	t.decideRequests(queue)
	if !t.draft.Retired {
		t.runPeriodic(now)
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
	draft *metadata.Draft
}

// decideRequests runs the heartbeats, then other requests until the slice is
// full, and then gives a slice of its own to the large jobs that are under way.
// After one of those has overrun it, the requests that waited get a turn to themselves.
func (t *turn) decideRequests(queue Queue) {
	resumed := t.unfinished
	t.unfinished = nil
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
	t.draft.NewSlice()
	for len(resumed) > 0 && !t.draft.Full() && !t.overran {
		t.decide(resumed[0])
		resumed = resumed[1:]
	}
	t.overran = t.draft.Overran()
	t.unfinished = append(resumed, t.unfinished...)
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
