package leader

import (
	"context"
	"errors"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// Barrier returns once the FSM holds every earlier entry.
func (l *Leadership) Barrier(ctx context.Context) error {
	return l.write(ctx, func() error {
		if err := l.cfg.Engine.Barrier(0).Error(); err != nil {
			return err
		}
		l.cfg.Machine.MarkCaughtUp()
		return nil
	})
}

// Commit replicates a command, and returns the FSM's error, if any, as result.
// After an error of its own, the command may or may not commit.
func (l *Leadership) Commit(ctx context.Context, command []byte) (result, err error) {
	var response error
	err = l.write(ctx, func() error {
		future := l.cfg.Engine.ApplyLog(engine.Stamp(command, l.Term), 0)
		if err := future.Error(); err != nil {
			return err
		}
		response, _ = future.Response().(error)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return response, nil
}

// write runs one exchange with the library's log. The caller can abandon it,
// but the lock is held until it is over, so that no entry overtakes it.
func (l *Leadership) write(ctx context.Context, exchange func() error) error {
	if err := l.writing.Take(ctx); err != nil {
		return err
	}
	return wait.For(ctx, func() error {
		defer l.writing.Release()
		if err := errors.Join(ctx.Err(), l.ctx.Err()); err != nil {
			return err
		}
		began := l.cfg.Clock.Now()
		l.writeBegan.Store(&began)
		defer l.writeBegan.Store(nil)
		defer l.Announce()
		return exchange()
	})
}

// writeWait returns for how long the entry in flight has been so, or zero.
func (l *Leadership) writeWait() time.Duration {
	if began := l.writeBegan.Load(); began != nil {
		return l.cfg.Clock.Since(*began)
	}
	return 0
}

// PauseWrites waits for the entry in flight, and holds back the next until resume
// is called.
func (l *Leadership) PauseWrites(ctx context.Context) (resume func(), err error) {
	if err := l.writing.Take(ctx); err != nil {
		return nil, err
	}
	return l.writing.Release, nil
}
