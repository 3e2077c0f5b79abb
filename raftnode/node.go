package raftnode

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/compaction"
	"github.com/controllerd/controllerd/raftnode/internal/discovery"
	"github.com/controllerd/controllerd/raftnode/internal/disk"
	"github.com/controllerd/controllerd/raftnode/internal/election"
	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/membership"
	"github.com/controllerd/controllerd/raftnode/internal/meter"
	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/replica"
	"github.com/controllerd/controllerd/raftnode/internal/rival"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

// NoNode stands for the lack of a node id, or for any node.
const NoNode int32 = -1

// Node is one member of a quorum, or one that is looking for its quorum.
type Node struct {
	cfg     Config
	self    roster.Member
	life    *lifetime
	changed signal.Signal // of leader, formation or membership
	tidy    signal.Signal // the periodic tasks should not wait for their time
	leading wait.Lock     // held by Lead
	workers sync.WaitGroup
	closing func() error

	// The parts, each of which uses only those before it. DESIGN.md gives their jobs.
	clock     *wait.Clock
	pace      *disk.Pace
	store     *store.Store
	space     *disk.Space
	engine    *engine.Engine
	machine   *engine.Machine
	view      *election.View
	greeter   *peer.Greeter
	peers     *peer.Set
	rivals    *rival.Watcher
	role      *leader.Role
	replica   *replica.Replica
	compactor *compaction.Compactor
	seeker    *discovery.Seeker
	elector   *election.Elector
	members   *membership.Manager

	trouble           atomic.Pointer[string] // see SetTrouble
	warnedOfMalformed atomic.Bool            // once is enough: such a peer tries again at once

	traffic  meter.Traffic
	appended atomic.Uint64
	commits  meter.Stopwatch
}

// Open restores fsm from the latest snapshot and starts the node. It does not
// wait for a quorum. An fsm that is a raft.ConfigurationStore is told of each
// committed configuration, whose ids and addresses are opaque: see
// [Node.Members].
func Open(cfg Config, fsm raft.FSM) (*Node, error) {
	cfg = cfg.withDefaults()
	if err := cfg.validate(); err != nil {
		return nil, err
	}
	n := &Node{cfg: cfg, leading: wait.NewLock()}
	n.life = newLifetime(cfg, &n.changed)
	n.closing = sync.OnceValue(n.shutDown)
	if err := n.openStore(); err != nil {
		n.life.stop(err)
		return nil, err
	}
	if err := n.start(fsm); err != nil {
		n.life.stop(err)
		return nil, errors.Join(err, n.store.Close())
	}
	return n, nil
}

// Close stops the node at once. It may be called more than once. It waits for a
// write to the disk that is under way, even a hung one.
func (n *Node) Close() error { return n.closing() }

// Shutdown hands leadership to another voter, if it can before ctx ends, and
// then closes the node.
func (n *Node) Shutdown(ctx context.Context) error {
	n.elector.Retire()
	if len(n.engine.Latest().Voters()) > 1 {
		err := n.TransferLeadership(ctx, NoNode)
		for errors.Is(err, ErrChangePending) && wait.Pause(ctx, time.Millisecond, nil) {
			err = n.TransferLeadership(ctx, NoNode)
		}
		if err == nil {
			n.cfg.Logger.Info("stopping after handing the leadership over")
		} else if !errors.Is(err, ErrNotLeader) {
			n.cfg.Logger.Warn("stopping without a successor", "error", err)
		}
	}
	return n.Close()
}

func (n *Node) shutDown() error {
	n.life.stop(wire.ErrStopped)
	err := n.engine.Shutdown().Error()
	n.workers.Wait()
	n.peers.Wait()
	if err := errors.Join(err, n.store.Close()); err != nil {
		return err
	}
	var r *rejoin
	if errors.As(context.Cause(n.life.ctx), &r) {
		return r.prepare(n.cfg, n.store)
	}
	return nil
}

// Leader returns the leader and its term, as a hint. It is not ok from the
// moment that the leader is suspected dead, or while a second quorum keeps this one
// from serving; id is then NoNode, and term is that of the last leader.
func (n *Node) Leader() (id int32, term uint64, ok bool) {
	b := n.view.Current()
	if !b.Trusted || n.life.over() || n.rivals.Serving().Err() != nil {
		return NoNode, b.Term, false
	}
	return roster.NodeOf(b.Leader), b.Term, true
}

// Changed returns a channel that is closed at the next change of leader,
// formation or membership, or when the node has caught up. Take it before
// reading the state that it announces.
func (n *Node) Changed() <-chan struct{} { return n.changed.Next() }

// ClusterID is empty until the node has found or formed its quorum.
func (n *Node) ClusterID() string {
	if bootstrap := n.seeker.Bootstrap(); bootstrap != nil {
		return bootstrap.ClusterID
	}
	return ""
}

// CaughtUp is the field of that name in [Status], at the cost of one load.
func (n *Node) CaughtUp() bool { return n.machine.CaughtUp() }

// Origin says whether the quorum was formed to carry on from an offer. If so,
// holder is a node that made it: this one, if it can be.
func (n *Node) Origin() (holder int32, inherits bool) { return n.seeker.Origin() }
