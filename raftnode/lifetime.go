package raftnode

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/signal"
)

// lifetime ends when a node is closed or fails. Every part works until then.
type lifetime struct {
	ctx    context.Context
	cancel context.CancelCauseFunc

	log     hclog.Logger
	fatal   func(error)
	changed *signal.Signal
	opened  atomic.Bool // until then, Open reports a failure
	ending  sync.Once
}

func newLifetime(cfg Config, changed *signal.Signal) *lifetime {
	l := &lifetime{log: cfg.Logger, fatal: cfg.Fatal, changed: changed}
	l.ctx, l.cancel = context.WithCancelCause(context.Background())
	return l
}

func (l *lifetime) over() bool { return l.ctx.Err() != nil }

// fail stops the node for good. It falls silent first, so that the others
// replace it even if the process lives on.
func (l *lifetime) fail(err error) {
	if !l.end(err) || !l.opened.Load() {
		return
	}
	l.log.Error("the Raft node has stopped", "error", err)
	go l.fatal(err)
}

// stopAndClose is fail for a node whose disk is sound. It is closed before Fatal is called.
func (l *lifetime) stopAndClose(cause error, closeNode func() error) {
	if l.end(cause) {
		go func() { l.fatal(cmp.Or(closeNode(), cause)) }()
	}
}

// end reports whether this is the cause with which the lifetime has ended.
func (l *lifetime) end(cause error) (first bool) {
	l.ending.Do(func() {
		first = true
		l.cancel(cause)
		l.changed.Raise()
	})
	return first
}

// stop ends the lifetime without calling Fatal.
func (l *lifetime) stop(cause error) { l.end(cause) }
