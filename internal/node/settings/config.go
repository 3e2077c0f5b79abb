// Package settings reads a node's settings from a Kafka properties file, the
// environment and the command line, and turns them into typed values. It does
// not judge security or inactivity settings: their packages read them from
// Config.Properties. Of our packages it imports configdef, kraft and uuid.
package settings

import (
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Config is everything that a node is told at start-up.
type Config struct {
	Node Node
	// Listeners has at least one entry. Peers use the first.
	Listeners []Listener
	Quorum    Quorum
	Network   Network
	HTTP      HTTP
	Log       Log
	Metadata  Metadata
	Brokers   Brokers
	Topics    Topics
	Elections Elections
	Quota     Quota
	Tokens    Tokens

	// Schema holds the static topic defaults and group bounds.
	Schema *configdef.Schema
	// Properties are all the settings as text, merged, with config providers
	// resolved and no defaults added. They include secrets: never log them.
	Properties map[string]string
	// Warnings should each be logged once at start-up.
	Warnings []string
}

// Node says who the node is and where it keeps its data.
type Node struct {
	ID        int32
	ClusterID string // empty if not set; Kafka compares it as text
	Dir       string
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
	MaxIdleInterval   time.Duration // 0: no NoOp records
	MaxRetentionBytes int64
	InitialVersion    kraft.Level // 0 if not set
}

// Brokers holds the timing of the controller's dealings with brokers.
type Brokers struct {
	SessionTimeout    time.Duration
	ISRReportInterval time.Duration // 0: ISR changes are never held
}

// Topics holds the rules for creating and deleting topics.
type Topics struct {
	DefaultPartitions          int32
	DefaultReplicationFactor   int16
	DeleteEnabled              bool
	DeleteWaitsForReassignment bool
}

// Elections holds the timers of partition leader elections.
type Elections struct {
	AutoRebalance     bool
	RebalanceInterval time.Duration
	UncleanInterval   time.Duration
}

// Quota describes the window of the controller mutation quota.
type Quota struct {
	WindowCount int
	WindowSize  time.Duration
}

// Tokens holds the settings of delegation tokens.
type Tokens struct {
	SecretKey           string // empty: tokens are disabled
	MaxLifetime         time.Duration
	ExpiryTime          time.Duration
	ExpiryCheckInterval time.Duration
}
