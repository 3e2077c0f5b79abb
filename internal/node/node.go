// Package node assembles one controller from its parts. `serve`, `dev` and the
// tests all start the same assembly. It may import anything but cmd and tests.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/admin/views"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/sweeper"
	"github.com/controllerd/controllerd/internal/web"
	"github.com/controllerd/controllerd/internal/web/metrics"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
	"github.com/controllerd/controllerd/transport"
)

// handOverTimeout bounds the wait for another node to take the leadership.
const handOverTimeout = 2 * time.Second

// Options are what a node is told beside its settings.
type Options struct {
	Release string
	Loggers *logging.Loggers
	// AddScram holds the first SCRAM users of a cluster that this node founds,
	// each as for kafka-storage format.
	AddScram []string
	// ImportKRaft lets a new quorum start only from the log that KRaft left.
	ImportKRaft bool

	// Tests set these, to reach with little data what otherwise takes much.
	Limits   metadata.Limits // the defaults if zero
	TuneRaft func(*raftnode.Config)
}

// Node is a running controller.
type Node struct {
	Controller *writer.Controller
	Views      *views.Reader

	config  *settings.Config
	options Options
	log     hclog.Logger
	dir     *datadir.Dir
	ports   ports
	sweeper *sweeper.Sweeper
	seed    seed

	ctx     context.Context //nolint:containedctx // it is the node's lifetime
	stop    context.CancelCauseFunc
	running sync.WaitGroup
}

// Start opens a node's directory and ports. It does not wait for a quorum.
func Start(cfg *settings.Config, options Options) (*Node, error) {
	n := &Node{config: cfg, options: options, log: options.Loggers.Named("node")}
	n.ctx, n.stop = context.WithCancelCause(context.Background())
	if err := n.start(); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

func (n *Node) start() (err error) {
	cfg := n.config
	guards, err := newGuards(cfg, n.options.Loggers, credentials{n})
	if err != nil {
		return err
	}
	if n.sweeper, err = newSweeper(cfg, n.options.Loggers, guards.peers.Dial); err != nil {
		return err
	}
	for _, warning := range append(cfg.Warnings, guards.warnings...) {
		n.log.Warn(warning)
	}
	if n.dir, err = datadir.Open(cfg.Node.Dir, datadir.Options{NodeID: cfg.Node.ID, ClusterID: cfg.Node.ClusterID, ImportKRaft: n.options.ImportKRaft}); err != nil {
		return err
	}
	if err := n.findSeed(); err != nil {
		return err
	}
	if err := n.ports.open(cfg); err != nil {
		return err
	}
	if err := n.openController(transport.PeerDialer(guards.peers.Dial)); err != nil {
		return err
	}
	n.Views = &views.Reader{Controller: n.Controller, Release: n.options.Release, Peers: wire.Dialer{Dial: guards.peers.Dial}}
	server := transport.NewServer(transport.Config{
		Controller: n.Controller, Authorizer: guards.authorizer, Commands: n.commands(), Network: cfg.Network, Loggers: n.options.Loggers,
	})
	n.Views.Strangers = server.Strangers
	for i, listener := range n.ports.controller {
		n.running.Go(func() { server.Serve(n.ctx, listener, cfg.Listeners[i].Name, guards.listeners[i]) })
	}
	n.serveHTTP(server)
	n.running.Go(func() { n.Controller.Run(n.ctx) })
	n.running.Go(n.recordClusterID)
	n.running.Go(n.dropSeed)
	n.log.Info("started", "release", n.options.Release, "node", cfg.Node.ID, "address", n.Address(), "http", n.HTTPAddress(), "directory", n.dir.Path())
	return nil
}

func (n *Node) openController(dial func(context.Context, string) (net.Conn, error)) error {
	cfg, loggers := n.config, n.options.Loggers
	formatted, err := n.dir.Bootstrap()
	if err != nil {
		return err
	}
	settings := coreSettings(cfg, formatted)
	if settings.Founding, err = withScramUsers(settings.Founding, n.options.AddScram); err != nil {
		return err
	}
	if err := n.admitInactivity(&settings); err != nil {
		return err
	}
	profile, err := n.profile()
	if err != nil {
		return err
	}
	if seed := n.seed.state.Load(); seed != nil {
		formatted.Voters = seed.Voters
	}
	if err := n.dir.BarKRaft(); err != nil {
		return err
	}
	machine := fsm.New(int(cfg.Metadata.MaxRetentionBytes), n.stop)
	raftConfig := raftnode.Config{
		NodeID: cfg.Node.ID, Dir: n.dir.RaftDir(), ClusterID: n.dir.ClusterID(), Address: n.Address(),
		Founders: founders(cfg, formatted), Seeds: seeds(cfg), AutoJoin: cfg.Quorum.AutoJoin, Offer: n.seed.offer,
		Profile: profile,
		Dial:    dial, Timeout: cfg.Quorum.HeartbeatTimeout, Logger: loggers.Named("raft"), Fatal: n.stop,
	}
	if n.options.TuneRaft != nil {
		n.options.TuneRaft(&raftConfig)
	}
	raft, err := raftnode.Open(raftConfig, machine)
	if err != nil {
		return err
	}
	n.Controller = writer.New(writer.Config{
		Shared: core.NewShared(settings, loggers.Named("controller"), loggers.Named("state.change")),
		Raft:   raft, FSM: machine, Voters: votersOf(raft, cfg.Listeners[0].Name),
		Limits: cmp.Or(n.options.Limits, metadata.DefaultLimits()), QueueSize: cfg.Network.MaxQueuedRequests, ScratchDir: n.dir.ScratchDir(),
		Seed: n.seed.state.Load,
	})
	n.sweeper.Controller, n.Controller.Duties = n.Controller, append(n.Controller.Duties, n.sweeper.Lead)
	return nil
}

func (n *Node) serveHTTP(server *transport.Server) {
	if n.ports.http == nil {
		return
	}
	registry := metrics.NewRegistry(metrics.Sources{
		Controller: n.Controller, Release: n.options.Release, Strangers: func() int { return len(server.Strangers()) },
	})
	registry.MustRegister(n.sweeper)
	handler := web.Handler(web.Config{Inactive: n.sweeper, Controller: n.Controller, Views: n.Views, Registry: registry, Health: n.Err, Pprof: n.config.HTTP.Pprof})
	n.running.Go(func() { n.Views.Run(n.ctx) })
	n.running.Go(func() {
		if err := web.Serve(n.ctx, n.ports.http, handler, n.config.HTTP.WebConfigFile, n.options.Loggers.Named("http")); err != nil {
			n.stop(err)
		}
	})
}

// recordClusterID waits for the quorum to have an id, which it may have had to
// make up, and tells the directory and the operator.
func (n *Node) recordClusterID() {
	raft := n.Controller.Raft
	for changed := raft.Changed(); raft.ClusterID() == ""; changed = raft.Changed() {
		select {
		case <-changed:
		case <-n.ctx.Done():
			return
		}
	}
	if err := n.dir.SetClusterID(raft.ClusterID()); err != nil {
		n.stop(fmt.Errorf("record the cluster id: %w", err))
	}
	n.log.Info("format brokers with this cluster id", "cluster_id", raft.ClusterID())
}

// Address returns where peers and brokers reach the node.
func (n *Node) Address() string { return n.ports.advertised }

// HTTPAddress returns the address of the HTTP port, or "" if there is none.
func (n *Node) HTTPAddress() string { return n.ports.httpAddress }

// Failed returns a channel that is closed when the node cannot go on, or has
// been closed.
func (n *Node) Failed() <-chan struct{} { return n.ctx.Done() }

// Err returns why Failed is closed, or nil.
func (n *Node) Err() error { return context.Cause(n.ctx) }

// Shutdown hands the leadership over, and closes the node.
func (n *Node) Shutdown() error {
	ctx, cancel := context.WithTimeout(n.ctx, handOverTimeout)
	defer cancel()
	return errors.Join(n.Controller.Raft.Shutdown(ctx), n.Close())
}

// Close stops the node at once, as a crash would.
func (n *Node) Close() (err error) {
	n.stop(errors.New("the node has been stopped"))
	n.ports.close()
	if n.Controller != nil {
		err = n.Controller.Raft.Close()
	}
	n.running.Wait()
	if n.dir != nil {
		err = errors.Join(err, n.dir.Close())
	}
	return err
}
