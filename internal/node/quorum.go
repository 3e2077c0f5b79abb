package node

import (
	"net"
	"slices"
	"strconv"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/raftnode"
)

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

func seeds(cfg *settings.Config) (addresses []string) {
	for _, address := range cfg.Quorum.BootstrapServers {
		addresses = append(addresses, address.String())
	}
	return addresses
}

// votersOf returns a function that describes Raft's voters as Kafka's.
func votersOf(raft *raftnode.Node, listener string) func([]kraft.Voter) []kraft.Voter {
	return func(known []kraft.Voter) (voters []kraft.Voter) {
		for _, m := range raft.Members() {
			host, portText, err := net.SplitHostPort(m.Address)
			port, portErr := strconv.ParseUint(portText, 10, 16)
			if !m.Voter || err != nil || portErr != nil {
				continue
			}
			voter := kraft.Voter{
				ID: m.ID, DirectoryID: m.Profile.Directory, MaxKRaftVersion: 1,
				Endpoints: []kraft.VoterEndpoint{{Name: listener, Host: host, Port: uint16(port)}},
			}
			if i := slices.IndexFunc(known, func(v kraft.Voter) bool { return v.ID == m.ID }); i >= 0 && voter.DirectoryID.IsZero() {
				voter.DirectoryID = known[i].DirectoryID
			}
			voters = append(voters, voter)
		}
		return voters
	}
}
