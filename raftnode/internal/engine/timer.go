package engine

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// electionTimer keeps the library from giving up on an election that is getting
// somewhere. The library's timeout is fixed, and a term and a vote on a slow disk
// take longer, so it would start again for ever.
type electionTimer struct {
	mu    sync.Mutex
	until time.Time   // the election counts as progressing
	lapse *time.Timer // nil while the library has its ordinary timeout
}

// NoteElectionProgress gives a candidate at least a full timeout from now.
func (e *Engine) NoteElectionProgress() {
	t := &e.timer
	t.mu.Lock()
	defer t.mu.Unlock()
	t.until = time.Now().Add(e.limits.Timeout)
	if t.lapse == nil {
		// Long enough to outlast the two writes during which the main loop cannot be told more.
		e.setElectionTimeout(2*e.limits.Timeout + 2*e.limits.Disk)
		t.lapse = time.AfterFunc(e.limits.Timeout, e.checkElectionProgress)
	}
}

func (e *Engine) checkElectionProgress() {
	t := &e.timer
	t.mu.Lock()
	defer t.mu.Unlock()
	if left := time.Until(t.until); left > 0 {
		t.lapse.Reset(left)
		return
	}
	t.lapse = nil
	e.setElectionTimeout(2 * e.limits.Timeout)
}

// ElectionProgressing reports whether NoteElectionProgress was called lately.
func (e *Engine) ElectionProgressing() bool {
	e.timer.mu.Lock()
	defer e.timer.mu.Unlock()
	return e.timer.lapse != nil
}

// setElectionTimeout also restarts the timer of a candidate. The library looks at its
// settings again only when the heartbeat timeout has fallen, so that is raised first.
func (e *Engine) setElectionTimeout(timeout time.Duration) {
	settings := e.ReloadableConfig()
	settings.ElectionTimeout = timeout
	_ = e.ReloadConfig(settings) // valid, since no timeout is below the one at start
	if e.State() == raft.Candidate {
		raised := settings
		raised.HeartbeatTimeout++
		raised.ElectionTimeout++
		_ = e.ReloadConfig(raised)
		_ = e.ReloadConfig(settings)
	}
}
