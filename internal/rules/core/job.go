package core

import "github.com/controllerd/controllerd/internal/metadata"

// Job decides one request against the draft. If it returns false it is run again
// on a later draft, after this one has committed.
type Job func(*Core, *metadata.Draft) (done bool)

// Once makes a job of a decision that takes one draft.
func Once(decide func(*Core, *metadata.Draft)) Job {
	return func(c *Core, d *metadata.Draft) bool {
		decide(c, d)
		return true
	}
}

// Sliced makes a job of a decision that may take several drafts. start returns
// the function that decides one slice after another.
func Sliced(start func(*Core) func(*metadata.Draft) (done bool)) Job {
	var slice func(*metadata.Draft) bool
	return func(c *Core, d *metadata.Draft) bool {
		if slice == nil {
			slice = start(c)
		}
		return slice(d)
	}
}

// Because gives a job the cause under which the history shows what it writes.
func Because(cause metadata.Cause, job Job) Job {
	return func(c *Core, d *metadata.Draft) bool {
		d.Because(cause)
		return job(c, d)
	}
}

// Barrier is a job that writes nothing. Its commit proves that the node still leads.
func Barrier(*Core, *metadata.Draft) bool { return true }

// Request is a job, and whoever waits for it.
type Request interface {
	Decide(*Core, *metadata.Draft) (done bool)
	// Answer is called once: with nil when all that the job wrote is committed.
	Answer(error)
}

// Queue is the requests that wait for the writer.
type Queue interface {
	// Urgent takes the heartbeats, which no other work may keep waiting.
	Urgent() []Request
	// Next takes one more request for a batch of the given size. It returns nil
	// if the batch should go as it is.
	Next(batch int) Request
}
