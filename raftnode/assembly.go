package raftnode

import (
	"github.com/hashicorp/raft"

	"github.com/controllerd/controllerd/raftnode/internal/compaction"
	"github.com/controllerd/controllerd/raftnode/internal/discovery"
	"github.com/controllerd/controllerd/raftnode/internal/disk"
	"github.com/controllerd/controllerd/raftnode/internal/election"
	"github.com/controllerd/controllerd/raftnode/internal/engine"
	"github.com/controllerd/controllerd/raftnode/internal/leader"
	"github.com/controllerd/controllerd/raftnode/internal/membership"
	"github.com/controllerd/controllerd/raftnode/internal/peer"
	"github.com/controllerd/controllerd/raftnode/internal/replica"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

func (n *Node) openStore() (err error) {
	cfg := n.cfg
	guard := disk.NewGuard(n.life.ctx, disk.Config{Dir: cfg.Dir, Limits: cfg.limits(), BeforeWrite: cfg.BeforeWrite, Fail: n.life.fail})
	n.store, err = store.Open(cfg.Dir, cfg.NodeID, max(cfg.Profile.Format, 1), guard.Write)
	return err
}

func (n *Node) start(fsm raft.FSM) error {
	if err := n.cfg.discovery().Prepare(n.cfg.NodeID, n.store); err != nil {
		return err
	}
	n.self = roster.Member{ID: n.cfg.NodeID, Disk: n.store.State().Disk, Address: n.cfg.Address, Profile: roster.Profile(n.cfg.Profile)}
	n.assembleBase(fsm)
	n.assembleReplication()
	n.assembleMembership()
	err := n.engine.Start(engine.Config{
		Machine: n.machine,
		Storage: &engine.Storage{Store: n.store, Fail: n.life.fail, BeforeAppend: n.role.SendAhead, AfterAppend: n.afterAppend},
		Sender:  engine.Sender{Candidate: n.elector, Leader: n.role},
		Limits:  n.cfg.limits(), Log: n.cfg.Logger,
		OnLeader: func(leader raft.ServerID, term uint64) {
			n.role.SetLeader(leader, term) // first, so that whoever the view wakes finds the leadership
			n.view.SetLeader(leader, term)
		},
	})
	if err != nil {
		return err
	}
	n.life.opened.Store(true)
	n.peers.Track(n.engine.Latest())
	for _, work := range []func(){n.seeker.Run, n.elector.Run, n.compactor.Run, n.runPeriodicTasks} {
		n.workers.Go(work)
	}
	return nil
}

// assembleBase makes the library's parts, and the connections.
func (n *Node) assembleBase(fsm raft.FSM) {
	ctx, limits, log := n.life.ctx, n.cfg.limits(), n.cfg.Logger
	n.space = &disk.Space{Store: n.store, MinFree: n.cfg.MinFreeBytes}
	n.engine = engine.New(ctx, n.self.ServerID())
	n.machine = &engine.Machine{FSM: fsm, Format: n.cfg.Format, Store: n.store, Fail: n.life.fail, Changed: &n.changed}
	n.view = election.NewView(election.ViewConfig{
		Self: n.self.ServerID(), CurrentTerm: func() uint64 { return n.engine.CurrentTerm() },
		Changed: &n.changed, Limits: limits, Log: log,
	}, n.store.State().Term)
	n.greeter = &peer.Greeter{Connect: n.cfg.Dial, Describe: n.greeting, Limits: limits, Traffic: &n.traffic}
	n.peers = peer.NewSet(ctx, peer.Config{
		Self: n.self, Founders: n.cfg.discovery().Founders, Greeter: n.greeter, Limits: limits, Log: log,
		OnConnect: func(id raft.ServerID) { n.role.Reconnected(id) }, OnDeath: n.view.MarkDead,
	})
}

// assembleReplication makes the parts that write the log.
func (n *Node) assembleReplication() {
	ctx, limits, log := n.life.ctx, n.cfg.limits(), n.cfg.Logger
	snapshotting := wait.NewLock()
	n.role = leader.NewRole(ctx, leader.Config{
		Self: n.self, Engine: n.engine, Machine: n.machine, Peers: n.peers, Limits: limits, Log: log,
	})
	n.replica = replica.New(ctx, replica.Config{
		Engine: n.engine, Machine: n.machine, Store: n.store, Hear: n.view.Hear, Snapshotting: snapshotting,
		OnInstall: func() { n.peers.Track(n.engine.Latest()) }, Limits: limits, Log: log,
	})
	n.compactor = compaction.New(ctx, compaction.Config{
		Engine: n.engine, Machine: n.machine, Store: n.store, Role: n.role,
		SnapshotBytes: n.cfg.SnapshotBytes, Snapshotting: snapshotting, Limits: limits, Log: log,
	})
}

// assembleMembership makes the parts that decide who belongs, and who leads.
func (n *Node) assembleMembership() {
	ctx, limits, log := n.life.ctx, n.cfg.limits(), n.cfg.Logger
	n.seeker = discovery.NewSeeker(ctx, discovery.Config{
		Settings: n.cfg.discovery(), Self: n.self, Engine: n.engine, Machine: n.machine, Store: n.store,
		Greeter: n.greeter, Peers: n.peers, View: n.view, Changed: &n.changed, Limits: limits, Log: log,
	})
	n.elector = election.NewElector(ctx, election.Config{
		Self: n.self, Engine: n.engine, Store: n.store, Peers: n.peers, View: n.view, AwaitAppends: n.replica.AwaitAppends,
		InQuorum: func() bool { return n.seeker.Bootstrap() != nil }, Changed: &n.changed, Limits: limits,
	})
	n.members = membership.New(ctx, membership.Config{
		Self: n.self, Engine: n.engine, Peers: n.peers, Role: n.role, View: n.view,
		Format: n.cfg.Format, Changed: &n.changed, Limits: limits, Log: log,
	})
}

func (n *Node) afterAppend(entries []*raft.Log) {
	n.appended.Add(uint64(len(entries)))
	for _, entry := range entries {
		if entry.Type == raft.LogConfiguration {
			n.peers.Track(roster.OfEntry(entry.Data))
		}
	}
	n.compactor.Appended()
}

func (n *Node) runPeriodicTasks() {
	for wait.Pause(n.life.ctx, 2*n.cfg.Timeout, nil) {
		n.peers.Prune(n.engine.Latest())
		l := n.role.Current()
		if l == nil {
			n.elector.FinishRemoval()
			continue
		}
		if !n.machine.CaughtUp() {
			_ = l.Barrier(l.Context()) // for a node on which nobody calls Lead; tried again next time
		}
		n.members.Tidy(l)
	}
}
