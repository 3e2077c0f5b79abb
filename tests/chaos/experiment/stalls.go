package experiment

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

// stallWatch records the times in which the machine itself was too slow, which no node is to answer for.
type stallWatch struct {
	recorder        *recorder
	file            *os.File     // on the nodes' disk
	processor, disk atomic.Int64 // until when each has been watched
}

func (w *stallWatch) watchProcessor(ctx context.Context) {
	w.watch(ctx, &w.processor, 10*time.Millisecond, func() error { return nil })
}

func (w *stallWatch) watchDisk(ctx context.Context) {
	w.watch(ctx, &w.disk, 40*time.Millisecond, func() error {
		_, err := w.file.WriteAt([]byte{1}, 0)
		return errors.Join(err, w.file.Sync())
	})
}

// watch repeats some work that should take next to no time.
func (w *stallWatch) watch(ctx context.Context, until *atomic.Int64, interval time.Duration, work func() error) {
	const tolerance = 15 * time.Millisecond
	for due := w.recorder.now() + interval; sleep(ctx, interval); {
		_ = work() // a disk that fails excuses nothing
		w.recorder.record(func(h *history.History) {
			now := w.recorder.now()
			if now-due > tolerance {
				h.Stalls = append(h.Stalls, history.Stall{From: due, To: now})
			}
			until.Store(int64(now))
			due = now + interval
		})
	}
}

// watchedUntil returns the time up to which every stall has been recorded.
func (w *stallWatch) watchedUntil() time.Duration {
	return time.Duration(min(w.processor.Load(), w.disk.Load()))
}
