// Package node assembles one controller from its parts. `serve`, `dev` and the
// tests all start the same assembly. It may import anything but cmd and tests.
package node

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/crash"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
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
	Raft       *raftnode.Node
	FSM        *fsm.FSM
	Controller *writer.Controller

	config  *settings.Config
	options Options
	log     hclog.Logger
	dir     *datadir.Dir
	ports   ports
	seed    seed
	crashes *crash.Detector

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
	p, err := prepare(cfg, n.options, storedLogins{n})
	if err != nil {
		return err
	}
	for _, warning := range p.warnings {
		n.log.Warn(warning)
	}
	owner := datadir.Options{NodeID: cfg.Node.ID, ClusterID: cfg.Node.ClusterID, ImportKRaft: n.options.ImportKRaft}
	n.dir, err = datadir.Open(cfg.Node.Dir, owner)
	if err != nil {
		return err
	}
	if err := n.findSeed(); err != nil {
		return err
	}
	if err := n.ports.open(cfg); err != nil {
		return err
	}
	formatted, err := n.dir.Bootstrap()
	if err != nil {
		return err
	}
	rules, err := newRules(cfg, n.options, formatted, p)
	if err != nil {
		return err
	}
	n.followStores(p.listeners)
	if err := n.openRaft(formatted, rules.Founding, p.peers.Dial); err != nil {
		return err
	}
	p.peers.raft.Store(n.Raft)
	n.serve(p, rules)
	n.log.Info("started", "release", n.options.Release, "node", cfg.Node.ID,
		"address", n.Address(), "http", n.HTTPAddress(), "directory", n.dir.Path())
	return nil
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
	return errors.Join(n.Raft.Shutdown(ctx), n.Close())
}

// Close stops the node at once, as a crash would.
func (n *Node) Close() (err error) {
	n.stop(errors.New("the node has been stopped"))
	n.ports.close()
	if n.Raft != nil {
		err = n.Raft.Close()
	}
	n.running.Wait()
	if n.dir != nil {
		err = errors.Join(err, n.dir.Close())
	}
	return err
}
