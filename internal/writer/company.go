package writer

import "time"

// maxGather bounds how long a batch waits for company.
const maxGather = 6 * time.Millisecond

// company is the requests that the next batch can expect: clients that have
// just been answered tend to ask again. If no batch waited for them, they would
// fall into two groups that commit by turns, at twice the syncs.
type company struct {
	size  int
	until time.Time
}

// expect notes how many clients were about when a commit ended. The quicker
// commits are, the less waiting for them is worth.
func expect(size int, commit time.Duration) company {
	return company{size: size, until: time.Now().Add(min(3*commit, maxGather))}
}

// next returns one more request for a batch of the given size, or nil if the
// batch should go as it is. A lone client never waits.
func (c company) next(queue <-chan *queued, batch int) *queued {
	if batch == 0 || batch >= c.size {
		return nil
	}
	select {
	case r := <-queue:
		return r
	default:
	}
	select {
	case r := <-queue:
		return r
	case <-time.After(time.Until(c.until)):
		return nil
	}
}
