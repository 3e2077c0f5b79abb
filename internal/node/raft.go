package node

import (
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/registration"
	"github.com/controllerd/controllerd/raftnode"
	"github.com/controllerd/controllerd/transport"
)

// openRaft starts the node's Raft, and with it its FSM.
func (n *Node) openRaft(formatted datadir.Bootstrap, founding []kraft.Record, dial client.DialFunc) error {
	cfg := n.config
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
	n.FSM = fsm.New(int(cfg.Metadata.MaxRetentionBytes), n.stop)
	config := raftnode.Config{
		NodeID: cfg.Node.ID, Dir: n.dir.RaftDir(), ClusterID: n.dir.ClusterID(), Address: n.Address(),
		Founders: founders(cfg, formatted), Seeds: seeds(cfg), AutoJoin: cfg.Quorum.AutoJoin, Offer: n.seed.offer,
		Profile: profile, Format: func() int { return int(n.FSM.Image().Format) },
		Dial: transport.PeerDialer(dial), Timeout: cfg.Quorum.HeartbeatTimeout, DiskTimeout: cfg.Quorum.DiskTimeout,
		Voters: staticVoters(cfg), Used: watchUse(n.FSM, founding),
		CheckVoter: func(id int32) error { return registration.CheckNewVoter(n.FSM.Image().State, id) },
		Logger:     n.options.Loggers.Named("raft"), Fatal: n.stop,
	}
	if n.options.TuneRaft != nil {
		n.options.TuneRaft(&config)
	}
	n.Raft, err = raftnode.Open(config, n.FSM)
	return err
}

// founders returns the first voters: those of the settings, or else those of a
// formatted directory. With none, the node waits to join a quorum.
func founders(cfg *settings.Config, formatted datadir.Bootstrap) (peers []raftnode.Peer) {
	for _, voter := range cfg.Quorum.Voters {
		peers = append(peers, raftnode.Peer{ID: voter.ID, Address: voter.Address.String()})
	}
	if len(peers) > 0 {
		return peers
	}
	for _, voter := range formatted.Voters {
		i := slices.IndexFunc(voter.Endpoints, func(e kraft.VoterEndpoint) bool { return e.Name == cfg.Listeners[0].Name })
		if len(voter.Endpoints) > 0 {
			endpoint := voter.Endpoints[max(i, 0)]
			peers = append(peers, raftnode.Peer{ID: voter.ID, Address: settings.Address{Host: endpoint.Host, Port: endpoint.Port}.String()})
		}
	}
	return peers
}

// staticVoters returns the ids in controller.quorum.voters. The other ways to name
// voters say only how a quorum begins.
func staticVoters(cfg *settings.Config) (ids []int32) {
	if cfg.Quorum.Static {
		for _, voter := range cfg.Quorum.Voters {
			ids = append(ids, voter.ID)
		}
	}
	return ids
}

func seeds(cfg *settings.Config) (addresses []string) {
	for _, address := range cfg.Quorum.BootstrapServers {
		addresses = append(addresses, address.String())
	}
	return addresses
}

// recordClusterID waits for the quorum to have an id, which it may have had to
// make up, and tells the directory and the operator.
func (n *Node) recordClusterID() {
	raft := n.Raft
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
	n.log.Info("this node belongs to a cluster", "cluster_id", raft.ClusterID(), "directory_id", n.dir.DirectoryID())
}
