// Package disk watches over the disk under a node's store: whether it fails, hangs,
// is slow or is full.
package disk

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// Config is what a Guard needs.
type Config struct {
	Dir    string
	Limits wait.Limits
	Clock  *wait.Clock
	Pace   *Pace
	// BeforeWrite is raftnode.Config.BeforeWrite, and may be nil.
	BeforeWrite func(step string) error
	// Fail stops the node.
	Fail func(error)
}

// Guard runs every write to the disk.
type Guard struct {
	cfg Config
	ctx context.Context
}

// NewGuard returns a guard that refuses every write once ctx has ended.
func NewGuard(ctx context.Context, cfg Config) *Guard { return &Guard{cfg: cfg, ctx: ctx} }

// Write runs a write, and fails the node if it fails or hangs. A leader with a
// hung disk would otherwise send heartbeats for ever:
// https://github.com/hashicorp/raft/issues/503
func (g *Guard) Write(step string, write func() error) (err error) {
	if g.ctx.Err() != nil {
		return context.Cause(g.ctx)
	}
	defer g.watch(step)()
	defer g.cfg.Pace.measure(step)()
	if g.cfg.BeforeWrite != nil {
		err = g.cfg.BeforeWrite(step)
	}
	if err == nil {
		err = write()
	}
	if err != nil {
		err = fmt.Errorf("write to %s (%s): %w", g.cfg.Dir, step, err)
		g.cfg.Fail(err)
	}
	return err
}

// watch fails the node unless finished is called before the process has run for
// the disk timeout.
func (g *Guard) watch(step string) (finished func()) {
	limit, began := g.cfg.Limits.Disk, g.cfg.Clock.Now()
	var done atomic.Bool
	watchdog := time.AfterFunc(limit, func() {
		for !done.Load() {
			left := limit - g.cfg.Clock.Since(began)
			if left <= 0 {
				g.cfg.Fail(fmt.Errorf("the disk is hung: a write to %s (%s) has taken %v", g.cfg.Dir, step, limit))
				return
			}
			if !wait.Pause(g.ctx, left, nil) {
				return
			}
		}
	})
	return func() {
		done.Store(true)
		watchdog.Stop()
	}
}
