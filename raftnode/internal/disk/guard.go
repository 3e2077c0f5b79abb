// Package disk watches over the disk under a node's store.
package disk

import (
	"context"
	"fmt"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

// Config is what a Guard needs.
type Config struct {
	Dir    string
	Limits wait.Limits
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
	watchdog := time.AfterFunc(g.cfg.Limits.Disk, func() {
		g.cfg.Fail(fmt.Errorf("the disk is hung: a write to %s (%s) has taken %v", g.cfg.Dir, step, g.cfg.Limits.Disk))
	})
	defer watchdog.Stop()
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
