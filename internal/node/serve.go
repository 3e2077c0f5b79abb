package node

import (
	"slices"

	"github.com/controllerd/controllerd/internal/admin"
	"github.com/controllerd/controllerd/internal/admin/views"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/node/crash"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/sweeper"
	"github.com/controllerd/controllerd/internal/writer"
)

// serve builds the parts that stand on Raft and the FSM, each from those before it, and starts them.
func (n *Node) serve(p prepared, rules *core.Shared) {
	cfg, release := n.config, n.options.Release
	peers := client.Dialer{Dial: p.peers.Dial, ClientID: "controllerd"}
	n.Controller = writer.New(writer.Config{
		Shared: rules, Raft: n.Raft, FSM: n.FSM, Listener: cfg.Listeners[0].Name,
		QueueSize: cfg.Network.MaxQueuedRequests, MaxRetention: int(cfg.Metadata.MaxRetentionBytes),
		Scratch: n.dir.Scratch, Seed: n.seed.state.Load, Fatal: n.stop,
	})
	sweeps := &sweeper.Sweeper{Config: p.inactivity, Client: p.surveys, Raft: n.Raft, FSM: n.FSM, Peers: peers}
	reader := &views.Reader{
		Controller: n.Controller, Raft: n.Raft, FSM: n.FSM, Rules: rules, Release: release, Peers: peers, Foreign: new(views.ForeignBrokers),
	}
	n.crashes = &crash.Detector{
		Controller: n.Controller, Raft: n.Raft, FSM: n.FSM, Peers: peers, Session: rules.SessionTimeout, Log: rules.Log,
	}
	commands := admin.Commands(admin.Config{
		Controller: n.Controller, Raft: n.Raft, FSM: n.FSM, Release: release, Scratch: n.dir.Scratch, Brokers: p.surveys,
	})
	commands = append(commands, p.storeCommand(), n.crashes.Command())
	n.serveListeners(p.guards, reader, slices.Concat(commands, reader.Commands(), sweeps.Commands()))
	if n.ports.http != nil {
		n.serveHTTP(reader, sweeps)
	}
	n.running.Go(func() { n.Controller.Run(n.ctx, sweeps.Lead, sweeps.AwaitTransactions) })
	if cfg.Metadata.DetectCrashes {
		n.running.Go(func() { n.crashes.Run(n.ctx) })
	}
	n.running.Go(n.recordClusterID)
	n.running.Go(n.dropSeed)
}
