package raftnode

import (
	"time"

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
	"github.com/controllerd/controllerd/raftnode/internal/rival"
	"github.com/controllerd/controllerd/raftnode/internal/roster"
	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

func (n *Node) openStore() (err error) {
	cfg := n.cfg
	n.clock = wait.NewClock(n.life.ctx, time.Now)
	n.pace = disk.NewPace(cfg.Dir, cfg.limits(), n.clock, cfg.Logger)
	guard := disk.NewGuard(n.life.ctx, disk.Config{
		Dir: cfg.Dir, Limits: cfg.limits(), Clock: n.clock, Pace: n.pace, BeforeWrite: cfg.BeforeWrite, Fail: n.life.fail,
	})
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
		Log:     n.cfg.Logger,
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
	watchSpace := func() { n.space.Run(n.life.ctx) }
	for _, work := range []func(){n.seeker.Run, n.elector.Run, n.compactor.Run, n.rivals.Run, watchSpace, n.runPeriodicTasks} {
		n.workers.Go(work)
	}
	return nil
}

// assembleBase makes the library's parts, and the connections.
func (n *Node) assembleBase(fsm raft.FSM) {
	ctx, limits, log := n.life.ctx, n.cfg.limits(), n.cfg.Logger
	n.space = &disk.Space{Store: n.store, MinFree: n.cfg.MinFreeBytes, Fail: n.life.fail}
	n.space.Measure()
	n.engine = engine.New(ctx, n.self.ServerID(), limits)
	n.machine = &engine.Machine{FSM: fsm, Format: n.cfg.Format, Store: n.store, Fail: n.life.fail, Changed: &n.changed}
	n.view = election.NewView(election.ViewConfig{
		Self: n.self.ServerID(), CurrentTerm: func() uint64 { return n.engine.CurrentTerm() },
		Changed: &n.changed, Limits: limits, Log: log,
	}, n.store.State().Term)
	n.greeter = &peer.Greeter{
		Connect: n.cfg.Dial, Describe: n.greeting, Limits: limits, Traffic: &n.traffic,
		OnOtherQuorum: func(address string) { n.rivals.Suspect(address) },
	}
	n.peers = peer.NewSet(ctx, peer.Config{
		Self: n.self, Founders: n.cfg.discovery().Founders, Greeter: n.greeter, Limits: limits, Log: log,
		OnConnect: func(id raft.ServerID) { n.role.Reconnected(id) }, OnDeath: n.view.MarkDead,
		OnHeartbeatReply: func(id raft.ServerID, health wire.Health) { n.role.HeartbeatAnswered(id, health) },
	})
	n.rivals = rival.NewWatcher(ctx, rival.Config{
		Greeter: n.greeter, Outsiders: func() []string { return n.seeker.Outsiders() }, GiveWay: n.giveWay,
		Changed: &n.changed, Limits: limits, Log: log,
	})
}

// assembleReplication makes the parts that write the log.
func (n *Node) assembleReplication() {
	ctx, limits, log := n.life.ctx, n.cfg.limits(), n.cfg.Logger
	snapshotting := wait.NewLock()
	n.role = leader.NewRole(ctx, leader.Config{
		Self: n.self, Engine: n.engine, Machine: n.machine, Peers: n.peers, Pace: n.pace, Health: n.health,
		NotServing: n.notServing, OnRival: n.rivals.Suspect, OnLostEntries: n.tidy.Raise, Clock: n.clock, Limits: limits, Log: log,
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
		Greeter: n.greeter, Peers: n.peers, View: n.view, OnReplaced: n.rejoinAsReplacement, Changed: &n.changed, Limits: limits, Log: log,
	})
	n.elector = election.NewElector(ctx, election.Config{
		Self: n.self, Engine: n.engine, Store: n.store, Peers: n.peers, View: n.view, Pace: n.pace, Health: n.health,
		AwaitAppends: n.replica.AwaitAppends, InQuorum: func() bool { return n.seeker.Bootstrap() != nil },
		Changed: &n.changed, Limits: limits,
	})
	n.members = membership.New(ctx, membership.Config{
		Self: n.self, Engine: n.engine, Peers: n.peers, Role: n.role, View: n.view, Pace: n.pace,
		Format: n.cfg.Format, CheckVoter: n.cfg.CheckVoter, Changed: &n.changed, Limits: limits, Log: log,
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
	voters := voterLog{log: n.cfg.Logger, delay: warnAfterTimeouts * n.cfg.Timeout}
	for now := n.tidy.Next(); wait.Pause(n.life.ctx, 2*n.cfg.Timeout, now); {
		now = n.tidy.Next()
		n.peers.Prune(n.engine.Latest())
		voters.update(n.Status())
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
