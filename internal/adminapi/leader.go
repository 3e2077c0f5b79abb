package adminapi

import (
	"net/netip"

	"github.com/controllerd/controllerd/internal/metadata"
)

// LeaderFacts is what only the leader knows. Times travel as ages, since the
// clocks of two nodes may differ.
type LeaderFacts struct {
	Members  map[int32]Progress             `json:"members"`
	Sessions map[metadata.BrokerID]*Session `json:"sessions"`
	Fetches  map[metadata.BrokerID]*Fetch   `json:"fetches"`
	Blind    []metadata.BrokerID            `json:"blind"`
	Foreign  []ForeignBroker                `json:"strangers"`
	ISR      Batching                       `json:"isr"`
}

// FromLeader is part of each view that shows what only the leader knows.
type FromLeader struct {
	// LeaderError says why that part of the view is missing.
	LeaderError string `json:"leader_error,omitempty"`
}

// BrokerHostsCommand is how a follower learns where to watch brokers for a crash.
var BrokerHostsCommand = describes[None, []BrokerHost]("view.broker.hosts")

// BrokerHost is the address that the heartbeats of one process of a broker come from.
type BrokerHost struct {
	Broker metadata.BrokerID `json:"broker"`
	Epoch  int64             `json:"epoch"`
	Host   netip.Addr        `json:"host"`
}
