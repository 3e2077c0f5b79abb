package raftnode

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/internal/signal"
	"github.com/controllerd/controllerd/raftnode/internal/store"
)

// NoNode stands for the lack of a node id, or for any node.
const NoNode int32 = -1

// Node is one member of a quorum, or one that is looking for its quorum.
type Node struct {
	cfg  Config
	log  hclog.Logger
	self card

	ctx     context.Context // ends when the node is closed or fails
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
	failure sync.Once
	closing func() error
	running atomic.Bool // Open has succeeded

	store   *store.Store
	raft    *raft.Raft
	machine *machine
	inbox   *inbox
	peers   *peers
	view    *view
	meters  meters

	// charter is set once the node belongs to a quorum and Raft may be spoken to.
	charter atomic.Pointer[store.Charter]
	// obstacle says what keeps the node from forming or joining a quorum.
	obstacle atomic.Pointer[obstacle]

	changed      signal.Signal // of leader, formation or membership
	grown        signal.Signal // the log has outgrown its budget
	leading      turn          // held by Lead
	writing      turn          // held while an entry is in flight, or leadership is moving
	snapshotting turn          // held while a snapshot is taken or installed
	changing     turn          // held while membership or leadership is changing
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
	n := &Node{cfg: cfg, log: cfg.Logger, leading: newTurn(), writing: newTurn(), changing: newTurn(), snapshotting: newTurn()}
	n.ctx, n.stop = context.WithCancelCause(context.Background())
	n.closing = sync.OnceValue(n.shutDown)
	var err error
	if n.store, err = store.Open(cfg.Dir, cfg.NodeID, cfg.Profile.format(), n.guardWrite); err != nil {
		n.stop(err)
		return nil, err
	}
	if err := n.start(fsm); err != nil {
		n.stop(err)
		return nil, errors.Join(err, n.store.Close())
	}
	return n, nil
}

func (n *Node) start(fsm raft.FSM) error {
	state := n.store.State()
	if err := n.checkOwner(state); err != nil {
		return err
	}
	n.self = card{ID: state.Node, Disk: state.Disk, Address: n.cfg.Address, Profile: n.cfg.Profile}
	n.machine = &machine{node: n, fsm: fsm}
	n.inbox = &inbox{node: n, rpcs: make(chan raft.RPC), appending: newTurn()}
	n.peers = newPeers(n)
	n.view = newView(n, state.Term)
	if err := n.finishFounding(); err != nil {
		return err
	}
	if err := n.startRaft(); err != nil {
		return err
	}
	n.running.Store(true)
	n.charter.Store(state.Charter)
	n.peers.track(n.latest())
	for _, work := range []func(){n.belong, n.watchLeader, n.compact, n.steward} {
		n.workers.Go(work)
	}
	return nil
}

func (n *Node) checkOwner(state store.State) error {
	if state.Node != n.cfg.NodeID {
		return fmt.Errorf("%w: %s belongs to node %d, and this is node %d", ErrMismatch, n.cfg.Dir, state.Node, n.cfg.NodeID)
	}
	if c := state.Charter; c != nil && n.cfg.ClusterID != "" && c.ClusterID != n.cfg.ClusterID {
		return fmt.Errorf("%w: %s belongs to cluster %s, and the configured cluster id is %s", ErrMismatch, n.cfg.Dir, c.ClusterID, n.cfg.ClusterID)
	}
	return n.checkOrigin(state.Charter)
}

func (n *Node) startRaft() error {
	// A goroutine of its own, because a failing store ends the one that calls it.
	var err error
	var starting sync.WaitGroup
	starting.Go(func() {
		disk := &storage{node: n}
		n.raft, err = raft.NewRaft(n.cfg.forRaft(n.self.serverID()), n.machine, disk, disk, disk, transport{n})
	})
	starting.Wait()
	if n.raft == nil {
		if cause := context.Cause(n.ctx); cause != nil {
			return cause
		}
		return err
	}
	// The filter runs on Raft's main goroutine, where leader and term agree.
	n.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if seen, ok := o.Data.(raft.LeaderObservation); ok {
			n.view.setLeader(seen.LeaderID, o.Raft.CurrentTerm())
		}
		return false
	}))
	return nil
}

// Close stops the node at once. It may be called more than once. It waits for a
// write to the disk that is under way, even a hung one.
func (n *Node) Close() error { return n.closing() }

// Shutdown hands leadership to another voter, if it can before ctx ends, and
// then closes the node.
func (n *Node) Shutdown(ctx context.Context) error {
	n.view.retire()
	if len(n.latest().voters()) > 1 {
		err := n.TransferLeadership(ctx, NoNode)
		for errors.Is(err, ErrChangePending) && pause(ctx, time.Millisecond, nil) {
			err = n.TransferLeadership(ctx, NoNode)
		}
		if err == nil {
			n.log.Info("stopping after handing the leadership over")
		} else if !errors.Is(err, ErrNotLeader) {
			n.log.Warn("stopping without a successor", "error", err)
		}
	}
	return n.Close()
}

func (n *Node) shutDown() error {
	n.stop(errStopped)
	err := n.raft.Shutdown().Error()
	n.workers.Wait()
	n.peers.wait()
	return errors.Join(err, n.store.Close())
}

// fail stops the node for good. It falls silent first, so that the others
// replace it even if the process lives on.
func (n *Node) fail(err error) {
	if n.ctx.Err() != nil {
		return
	}
	n.failure.Do(func() {
		n.stop(err)
		if !n.running.Load() {
			return // Open reports it
		}
		n.log.Error("the Raft node has stopped", "error", err)
		n.changed.Raise()
		if n.cfg.Fatal != nil {
			go n.cfg.Fatal(err)
		}
	})
}

// guardWrite runs a write to the disk, and fails the node if it fails or hangs.
// A leader with a hung disk would otherwise send heartbeats for ever.
func (n *Node) guardWrite(step string, write func() error) (err error) {
	if n.ctx.Err() != nil {
		return context.Cause(n.ctx)
	}
	watchdog := time.AfterFunc(n.cfg.DiskTimeout, func() {
		n.fail(fmt.Errorf("the disk is hung: a write to %s (%s) has taken %v", n.cfg.Dir, step, n.cfg.DiskTimeout))
	})
	defer watchdog.Stop()
	if n.cfg.BeforeWrite != nil {
		err = n.cfg.BeforeWrite(step)
	}
	if err == nil {
		err = write()
	}
	if err != nil {
		err = fmt.Errorf("write to %s (%s): %w", n.cfg.Dir, step, err)
		n.fail(err)
	}
	return err
}

// latest returns the configuration that Raft acts on, committed or not.
func (n *Node) latest() roster { return rosterOf(n.raft.GetConfiguration().Configuration()) }
