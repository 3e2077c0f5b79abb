package adminapi

import (
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Brokers is a page of the registered brokers, in order of id.
type Brokers struct {
	Page[Broker]
	// Refused are the brokers from another history that the leader or this node
	// has turned away in the last minute.
	Refused []ForeignBroker `json:"refused"`
	FromLeader
}

// BrokerState says whether a broker may lead partitions.
type BrokerState string

// The states.
const (
	BrokerActive       BrokerState = "active"
	BrokerShuttingDown BrokerState = "shutting_down"
	BrokerFenced       BrokerState = "fenced"
)

// Broker is a registered broker.
type Broker struct {
	ID        int32       `json:"id"`
	State     BrokerState `json:"state"`
	Epoch     int64       `json:"epoch"`
	Rack      *string     `json:"rack"`
	Endpoints []string    `json:"endpoints"` // as LISTENER://host:port
	// Leaders and Replicas count what it holds of the live topics.
	Leaders  int `json:"leaders"`
	Replicas int `json:"replicas"`
	// Drained means that it gets no new replicas.
	Drained bool `json:"drained"`
	// Blind means that the leader has its heartbeats, but that it has long stopped fetching.
	Blind bool `json:"blind"`

	Directories         []uuid.UUID `json:"directories"`
	FailedDirectories   []uuid.UUID `json:"failed_directories"`
	CordonedDirectories []uuid.UUID `json:"cordoned_directories"`

	// Session and Fetch are nil if the leader has none, or could not be asked.
	Session *Session `json:"session"`
	Fetch   *Fetch   `json:"fetch"`
}

// Session is what a broker's heartbeats tell the leader.
type Session struct {
	ExpiresInMs int64 `json:"expires_in_ms"` // zero once it has expired
	// Offset is the last record that the broker has applied, or -1.
	Offset int64 `json:"offset"`
	// Serving means that its logs are open.
	Serving bool `json:"serving"`
}

// Fetch is how far a broker has read the metadata log.
type Fetch struct {
	EndOffset int64 `json:"end_offset"`
	// Lag counts the records that it could read and has not.
	Lag            int64  `json:"lag"`
	LastFetchAgeMs *int64 `json:"last_fetch_age_ms"`
}

// ForeignBroker is a broker that is refused because it comes from another history.
type ForeignBroker struct {
	Broker   int32     `json:"broker"`
	Address  string    `json:"address"`
	Reason   string    `json:"reason"`
	LastSeen time.Time `json:"last_seen"`
}
