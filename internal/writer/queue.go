package writer

import (
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

// maxLinger bounds how long a batch waits for more requests.
const maxLinger = 6 * time.Millisecond

// queued is a job that a goroutine waits for. It implements core.Request.
type queued struct {
	job      core.Job
	since    time.Time
	answered chan struct{}
	err      error // set before answered is closed
}

func (r *queued) Decide(c *core.Core, d *metadata.Draft) bool { return r.job(c, d) }

func (r *queued) Answer(err error) {
	r.err = err
	close(r.answered)
}

// queue implements core.Queue. Any goroutine may send on its channels; the rest is the writer's.
type queue struct {
	urgent, ordinary chan *queued
	first            *queued // the request that woke the writer, if one did

	// Clients that have just been answered tend to ask again. If no batch lingered
	// for them, they would fall into two groups that commit by turns, at twice the syncs.
	expected    int
	lingerUntil time.Time
}

func newQueue(size int) *queue {
	return &queue{urgent: make(chan *queued, size), ordinary: make(chan *queued, size)}
}

// expect notes how many clients were about when a commit ended. The quicker
// commits are, the less lingering is worth.
func (q *queue) expect(clients int, commit time.Duration) {
	q.expected, q.lingerUntil = clients, time.Now().Add(min(3*commit, maxLinger))
}

func (q *queue) Urgent() (requests []core.Request) {
	if q.first != nil {
		requests, q.first = append(requests, q.first), nil
	}
	for range len(q.urgent) {
		requests = append(requests, <-q.urgent)
	}
	return requests
}

// Next never makes a lone client wait.
func (q *queue) Next(batch int) core.Request {
	if len(q.ordinary) > 0 {
		return <-q.ordinary
	}
	if batch == 0 || batch >= q.expected {
		return nil
	}
	select {
	case r := <-q.ordinary:
		return r
	case <-time.After(time.Until(q.lingerUntil)):
		return nil
	}
}
