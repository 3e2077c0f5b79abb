// Package subject is the node under test: the assembly that `controllerd serve`
// starts, with a network and a disk that can be made to fail, and a port through
// which its state can be examined. None of this is in the shipped binary.
package subject

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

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
	ExitHung     = 5 // the machine's own disk can be that slow
)

// Tuning is how a node differs from the shipped one. The zero value is not at all.
type Tuning struct {
	// TakesOrders also has it take snapshots under a light load.
	TakesOrders bool
	// SmallEntries makes the operations of a light load span entries.
	SmallEntries bool
	DiskTimeout  time.Duration
}

// Args returns what follows `serve FILE` on a node's command line.
func Args(probeAddress, ordersPath string, tuning Tuning) []string {
	text, _ := json.Marshal(tuning) // it holds only numbers and booleans
	return []string{probeAddress, ordersPath, string(text)}
}

// Main runs a node and exits, if that is what the process was started for.
func Main() {
	if len(os.Args) != 6 || os.Args[1] != "serve" {
		return
	}
	s := &injector{path: os.Args[4]}
	loggers := logging.New(os.Stderr, hclog.Info, false)
	var tuning Tuning
	err := json.Unmarshal([]byte(os.Args[5]), &tuning)
	if err == nil {
		err = serve(os.Args[2], os.Args[3], tuning, s, loggers)
	}
	if err == nil {
		loggers.Flush()
		os.Exit(0)
	}
	fmt.Fprintln(loggers, "controllerd:", err)
	switch {
	case errors.Is(err, raftnode.ErrDamaged):
		os.Exit(ExitDamaged)
	case s.broke.Load():
		os.Exit(ExitInjected)
	case strings.Contains(err.Error(), "the disk is hung"):
		os.Exit(ExitHung)
	}
	os.Exit(1)
}

func serve(file, probeAddress string, tuning Tuning, s *injector, loggers *logging.Loggers) error {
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
	loggers.SetLevel(logging.Root, cfg.Log.Level)
	options := node.Options{Release: "chaos", Loggers: loggers}
	if tuning.SmallEntries {
		options.Limits = metadata.Limits{PartBytes: 1 << 10, SliceBytes: 512, SliceEffort: 4000, BatchRecords: 16}
	}
	if tuning.TakesOrders {
		options.TuneRaft = func(c *raftnode.Config) {
			c.SnapshotBytes, c.DiskTimeout = 32<<10, tuning.DiskTimeout
			c.Dial, c.BeforeWrite = s.dialThroughLines(c.Dial), s.beforeWrite
		}
	}
	return run(ctx, cfg, options, listener, s)
}

// run is node.Run, with a probe on whichever node runs now.
func run(ctx context.Context, cfg *settings.Config, options node.Options, listener net.Listener, s *injector) error {
	var routes atomic.Pointer[http.ServeMux]
	routes.Store(http.NewServeMux())
	current := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { routes.Load().ServeHTTP(w, r) })
	go func() { _ = http.Serve(listener, current) }() // it ends with the process
	for {
		n, err := node.Start(cfg, options)
		if err != nil {
			return err
		}
		p := &probe{node: n}
		go p.remember(s.midOperation)
		routes.Store(p.routes())
		select {
		case <-ctx.Done():
			return n.Shutdown()
		case <-n.Failed():
		}
		if !errors.Is(n.Err(), raftnode.ErrRejoin) {
			return n.Err()
		}
		if err := n.Close(); err != nil {
			return err
		}
	}
}
