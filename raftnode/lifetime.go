package raftnode

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/signal"
)

// lifetime ends when a node is closed or fails. Every part works until then.
type lifetime struct {
	ctx  context.Context
	stop context.CancelCauseFunc

	log     hclog.Logger
	fatal   func(error)
	changed *signal.Signal
	opened  atomic.Bool // until then, Open reports a failure
	failure sync.Once
}

func newLifetime(cfg Config, changed *signal.Signal) *lifetime {
	l := &lifetime{log: cfg.Logger, fatal: cfg.Fatal, changed: changed}
	l.ctx, l.stop = context.WithCancelCause(context.Background())
	return l
}

func (l *lifetime) over() bool { return l.ctx.Err() != nil }

// fail stops the node for good. It falls silent first, so that the others
// replace it even if the process lives on.
func (l *lifetime) fail(err error) {
	if l.over() {
		return
	}
	l.failure.Do(func() {
		l.stop(err)
		if !l.opened.Load() {
			return
		}
		l.log.Error("the Raft node has stopped", "error", err)
		l.changed.Raise()
		if l.fatal != nil {
			go l.fatal(err)
		}
	})
}
