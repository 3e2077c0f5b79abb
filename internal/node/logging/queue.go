package logging

import (
	"bytes"
	"io"
	"slices"
	"sync"
	"time"
)

const (
	// queueBytes is how far the output may fall behind before lines are dropped.
	queueBytes = 4 << 20
	// The output is written in chunks of whole lines. A pipe keeps one of this size
	// together, whoever else writes to it.
	chunkBytes = 4 << 10
	// stallTime is how long one chunk may take before the output counts as blocked.
	stallTime = 250 * time.Millisecond
	// maxWait ends a wait for an output that flows, but only in a trickle.
	maxWait = 5 * time.Second
)

// queue stands between the loggers and an output that may block, such as a pipe
// that nobody reads. A goroutine runs only while there is something to write.
type queue struct {
	out     io.Writer
	resumed func(dropped uint64) // called without the lock, since it logs

	mu                sync.Mutex
	chunks            [][]byte
	bytes             int           // in chunks, and being written
	progress          chan struct{} // closed when the chunk being written is done; nil while idle
	since             time.Time     // when that write began
	dropped, reported uint64
}

// Write queues a line or drops it. It never waits for the output.
func (q *queue) Write(line []byte) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.bytes+len(line) > queueBytes {
		q.dropped += countLines(line)
		return len(line), nil
	}
	q.bytes += len(line)
	if last := len(q.chunks) - 1; last >= 0 && len(q.chunks[last])+len(line) <= chunkBytes {
		q.chunks[last] = append(slices.Grow(q.chunks[last], chunkBytes-len(q.chunks[last])), line...)
	} else {
		q.chunks = append(q.chunks, bytes.Clone(line))
	}
	if q.progress == nil {
		q.progress, q.since = make(chan struct{}), time.Now()
		go q.drain()
	}
	return len(line), nil
}

func (q *queue) drain() {
	for more := true; more; {
		chunk := q.take()
		written, err := q.out.Write(chunk)
		if dropped := q.account(chunk, written, err); dropped > 0 {
			q.resumed(dropped)
		}
		more = q.advance()
	}
}

func (q *queue) take() []byte {
	q.mu.Lock()
	defer q.mu.Unlock()
	chunk := q.chunks[0]
	q.chunks[0], q.chunks = nil, q.chunks[1:]
	return chunk
}

// account notes the outcome of a write, and returns the dropped lines that it is now time to report.
func (q *queue) account(chunk []byte, written int, err error) (unreported uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.bytes -= len(chunk)
	q.dropped += countLines(chunk[written:])
	if err == nil && q.bytes <= queueBytes/2 {
		unreported, q.reported = q.dropped-q.reported, q.dropped
	}
	return unreported
}

// advance wakes those who wait, and reports whether there is more to write.
func (q *queue) advance() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	close(q.progress)
	if len(q.chunks) == 0 {
		q.progress = nil
		return false
	}
	q.progress, q.since = make(chan struct{}), time.Now()
	return true
}

// await waits until fewer than so many bytes are queued, or a write has taken longer than patience.
func (q *queue) await(below int, patience time.Duration) {
	for start := time.Now(); ; {
		q.mu.Lock()
		queued, progress, since := q.bytes, q.progress, q.since
		q.mu.Unlock()
		if progress == nil || queued < below {
			return
		}
		left := min(patience-time.Since(since), maxWait-time.Since(start))
		if left <= 0 {
			return
		}
		select {
		case <-progress:
		case <-time.After(left):
		}
	}
}

func countLines(text []byte) uint64 { return uint64(bytes.Count(text, []byte{'\n'})) }
