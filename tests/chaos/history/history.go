// Package history is the record of a chaos run: what was done, and what was
// seen. It judges nothing. Every time counts from the start of the run.
//
// Of ours it imports only uuid.
package history

import (
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// History is one run.
type History struct {
	Command string // that chooses the same faults again
	Length  time.Duration
	Session time.Duration // broker.session.timeout.ms
	Timers  Timers
	Soak    bool
	// Drained means that at the end every node and broker was up, and the cluster was left to finish its work.
	Drained bool

	Faults     []Fault
	Skipped    []string // the kinds of fault that could not strike here, and why
	Recoveries []Recovery
	Incidents  []string // what went wrong in a node that no fault explains

	Conditions []Condition
	Stalls     []Stall
	Writes     []Write
	Ready      []Ready

	Access     *Access // nil without ACLs
	Operations []Operation
	Blocks     []Block
	Messages   *Messages // nil without stock brokers

	Log        []Entry
	Complaints []string    // of brokers that could not follow the log
	Heartbeats []Heartbeat // none from stock brokers
	Outages    []Outage
	Sightings  []Sighting
	Samples    []Sample
	Digests    []Digest

	Activity Activity
	Kept     []Kept // none under format 1
}

// Fault is one fault that took effect.
type Fault struct {
	Kind     string
	Targets  []int32 // nodes or brokers
	From, To time.Duration
}

// Recovery is a wait for the cluster after all faults had ended.
type Recovery struct {
	From, To time.Duration
	Failure  string `json:",omitempty"`
}

// Verb is what an operation does to a topic.
type Verb string

// The verbs.
const (
	Create Verb = "create"
	Delete Verb = "delete"
	Grow   Verb = "grow"
	Try    Verb = "try" // to grow, with ValidateOnly: a read
)

// Outcome is how an operation ended.
type Outcome string

// The outcomes.
const (
	Done    Outcome = "done"
	Exists  Outcome = "exists"
	Missing Outcome = "missing"
	TooFew  Outcome = "too few" // the topic has that many partitions already
	Unknown Outcome = "unknown" // it may take effect, even later
)

// Operation is one admin request, sent once.
type Operation struct {
	Client       int
	Verb         Verb
	Topic        string
	Partitions   int32
	Call, Return time.Duration
	Outcome      Outcome
	ID           uuid.UUID // of the topic that was created or deleted
}

// Access is how the ACLs treated a user who has rights, and one who has none.
type Access struct{ RightlyDenied, WronglyDenied, WronglyAllowed int }

// Block is a range of producer ids that a broker was given.
type Block struct{ Start, End int64 }

// Messages is what a consumer found of an acks=all producer's writes.
type Messages struct{ Acknowledged, Lost, Repeated int }

// Entry is a record of the metadata log. A history holds each distinct one once.
type Entry struct {
	Offset  int64
	Epoch   int32
	At      time.Duration // when the leader decided it
	Record  []byte        // as kraft.Marshal gives it
	Readers []int32
}

// Heartbeat is one that a broker really sent.
type Heartbeat struct {
	Broker, Node int32
	Sent         time.Duration
	Answered     time.Duration // zero if it never was
	Acknowledges int64         // an offset, or -1
}

// Outage is the moment at which a running broker was killed or told to stop.
type Outage struct {
	Broker int32
	At     time.Duration
}

// Leadership is who leads a partition.
type Leadership struct {
	Topic                               uuid.UUID
	Partition                           int32
	Leader, LeaderEpoch, PartitionEpoch int32
}

// Sighting is a leadership as a node or a broker had it.
type Sighting struct {
	Leadership
	Source string
	Order  int64 // among the sightings of its source
}

// Gauges are the figures of the replicated state that a scrape showed.
type Gauges struct {
	Topics, Partitions, OfflinePartitions, ActiveBrokers, FencedBrokers int
	Backlog
}

// Backlog is the four deletion gauges.
type Backlog struct{ TopicsToDelete, ReplicasToDelete, IneligibleTopics, IneligibleReplicas int }

// Usage is what a node takes of its machine.
type Usage struct{ MemoryBytes, DiskBytes, Goroutines, Files int }

// Sample is one scrape of a node that had caught up.
type Sample struct {
	Node     int32
	At       time.Duration // when the scrape had ended
	Position uint64
	End      int64 // of the log at that position
	Gauges   Gauges
	Usage    Usage
	Crashes  int      // brokers that the node has fenced as crashed since it started
	Private  *Private // nil if the node no longer had that position
}

// Private is what a node knows of deletions, and Kafka's records do not say.
type Private struct {
	// Awaited lists, by the offset of a removal, the brokers that have yet to acknowledge it.
	Awaited map[int64][]int32 `json:",omitempty"`
	Queued  []uuid.UUID       `json:",omitempty"`
	// Suspended are the queued topics that are offline for their grace.
	Suspended []uuid.UUID `json:",omitempty"`
	// Reconciling means that some broker's replicas have yet to follow its fencing or return.
	Reconciling bool `json:"Settling,omitempty"` // as the first release sends it
}

// Digest is a hash of a node's whole state at a position.
type Digest struct {
	Node     int32
	Position uint64
	Sum      uint64
}

// Activity is what the search for inactive topics was given to find.
type Activity struct {
	Limit       time.Duration // inactive.topics.max.inactive.ms
	CloseBroker int32         // zero if inactive topics are deleted
	Active      []ActiveTopic
	Idle        []string // topics that nobody used
}

// ActiveTopic is a topic that was in use when the run ended.
type ActiveTopic struct {
	Name         string
	LongestPause time.Duration // in its use
}

// Save writes the history as compressed JSON.
func (h *History) Save(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	zip := gzip.NewWriter(file)
	return errors.Join(json.NewEncoder(zip).Encode(h), zip.Close(), file.Close())
}

// Load is the reverse of Save.
func Load(path string) (*History, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // only read
	h := new(History)
	zip, err := gzip.NewReader(file)
	if err == nil {
		err = json.NewDecoder(zip).Decode(h)
	}
	if err != nil {
		return nil, fmt.Errorf("read the history in %s: %w", path, err)
	}
	return h, nil
}
