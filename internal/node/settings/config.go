// Package settings reads a node's settings from a Kafka properties file, the
// environment and the command line, and turns them into typed values. It does
// not judge security or inactivity settings: their packages read them from
// Config.Properties.
package settings

import (
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/rules/core"
)

// Config is everything that a node is told at start-up.
type Config struct {
	Node Node
	// Listeners has at least one entry. Raft knows a node by the first.
	Listeners []Listener
	Quorum    Quorum
	Network   Network
	HTTP      HTTP
	Log       Log
	Metadata  Metadata
	// Rules has the settings that bear on decisions. The node adds its Schema, Limits, InactivityConfig and Founding.
	Rules core.Settings

	// Schema holds the static topic defaults and group bounds.
	Schema *configdef.Schema
	// Properties are all the settings as text, merged, with config providers
	// resolved and no defaults added. They include secrets: never log them.
	Properties map[string]string
	// Given lists every key that is set, by name.
	Given   []Given
	Origins Origins
	// Warnings should each be logged once at start-up.
	Warnings []string
}

// Node says who the node is and where it keeps its data.
type Node struct {
	ID        int32
	ClusterID string // empty if neither set nor in the directory; Kafka compares it as text
	Dir       string
}

// Origins say where the values of Node came from.
type Origins struct {
	Dir       string
	ClusterID string // empty if there is none yet
}

// Listener is a controller listener.
type Listener struct {
	Name     string // in upper case
	Protocol string // PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL
	// Bind has an empty host for all interfaces, and port 0 for any free one.
	Bind Address
	// Advertised always has a host. Port 0 stands for the one that was bound.
	Advertised Address
}

// Quorum says how the node finds its peers.
type Quorum struct {
	// Voters are the first voters, sorted by id, this node among them. If there
	// are none, the directory names them or the node waits to join.
	Voters []Voter
	// Static is set if they come from controller.quorum.voters, and not from a flag.
	Static           bool
	BootstrapServers []Address
	AutoJoin         bool
	HeartbeatTimeout time.Duration
	DiskTimeout      time.Duration
}

// Voter is one of a quorum's first voters.
type Voter struct {
	ID          int32
	Address     Address
	DirectoryID uuid.UUID // set only by --initial-controllers
}

// Network holds the limits of the controller listeners.
type Network struct {
	MaxRequestBytes   int
	MaxConnections    int
	MaxQueuedRequests int
	MaxIdle           time.Duration // 0: idle connections stay open
}

// HTTP describes the port for metrics, health checks and the API.
type HTTP struct {
	Listener      string // HOST:PORT, or empty for none
	WebConfigFile string
	Pprof         bool
}

// Log says what is logged, and how.
type Log struct {
	Level hclog.Level
	JSON  bool
}

// Metadata describes the log that brokers fetch.
type Metadata struct {
	MaxRetentionBytes int64
	InitialVersion    kraft.Level // 0 if not set
	DetectCrashes     bool
}
