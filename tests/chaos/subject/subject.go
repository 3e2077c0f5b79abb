// Package subject is the node under test: the assembly that `controllerd serve`
// starts, with a network and a disk that can be made to fail, and a port through
// which its state can be examined. None of this is in the shipped binary.
package subject

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/raftnode"
)

// Exit statuses beside 0 and 1.
const (
	ExitInjected = 3 // it stopped over a disk fault that it was told to have
	ExitDamaged  = 4
)

// DiskTimeout is how long a write may hang before the node gives up.
const DiskTimeout = 1500 * time.Millisecond

// Args returns what follows `serve FILE` on a node's command line. A small node
// has limits so low that a light load makes snapshots, and operations that span entries.
func Args(probeAddress, ordersPath string, small bool) []string {
	return []string{probeAddress, ordersPath, fmt.Sprint(small)}
}

// Main runs a node and exits, if that is what the process was started for.
func Main() {
	if len(os.Args) != 6 || os.Args[1] != "serve" {
		return
	}
	s := &saboteur{path: os.Args[4]}
	err := serve(os.Args[2], os.Args[3], os.Args[5] == "true", s)
	if err == nil {
		os.Exit(0)
	}
	fmt.Fprintln(os.Stderr, "controllerd:", err)
	switch {
	case errors.Is(err, raftnode.ErrDamaged):
		os.Exit(ExitDamaged)
	case s.broke.Load():
		os.Exit(ExitInjected)
	}
	os.Exit(1)
}

func serve(file, probeAddress string, small bool, s *saboteur) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	cfg, err := settings.Load(settings.Sources{File: file})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", probeAddress)
	if err != nil {
		return err
	}
	s.follow()
	options := node.Options{Release: "chaos", Loggers: logging.New(os.Stderr, cfg.Log.Level, false)}
	if small {
		options.Limits = metadata.Limits{PartBytes: 1 << 10, SliceBytes: 512, SliceEffort: 4000, BatchRecords: 16}
		options.TuneRaft = func(c *raftnode.Config) {
			c.SnapshotBytes, c.DiskTimeout = 32<<10, DiskTimeout
			c.Dial, c.BeforeWrite = s.dialThroughLines(c.Dial), s.beforeWrite
		}
	}
	n, err := node.Start(cfg, options)
	if err != nil {
		return err
	}
	p := &probe{node: n}
	go p.remember(s.midOperation)
	go func() { _ = http.Serve(listener, p.routes()) }() // it ends with the process
	select {
	case <-ctx.Done():
		return n.Shutdown()
	case <-n.Failed():
		return n.Err()
	}
}
