package metadata

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// Broker is a registered broker. Every change makes a new one, so two equal
// pointers mean that nothing has changed.
type Broker struct {
	ID           BrokerID
	Epoch        int64
	Incarnation  uuid.UUID
	Endpoints    []kraft.Endpoint
	Features     []kraft.Feature
	Rack         *string
	Fenced       bool
	ShuttingDown bool
	Dirs         []uuid.UUID // those that are online
	Cordoned     []uuid.UUID // nil until the broker has said
	Drained      bool        // it gets no new replica, until an operator says otherwise or unregisters it
	BrokerStatus
}

// Departure is what will happen to a broker once its replicas are offline.
type Departure uint8

// The departures.
const (
	Staying Departure = iota
	ToFence
	ToUnregister
)

// NotOpened is the OpenedAt of a broker that is still starting.
const NotOpened Offset = -1

// BrokerStatus is what we know of a broker and Kafka's records do not say.
type BrokerStatus struct {
	// Reconciling means that its replicas have yet to follow its latest change.
	// That may take several entries, and a new leader carries on with it.
	Reconciling bool
	Leaving     Departure
	// Unclean means that it came back without proof of a clean shutdown, and
	// may still be in an ELR.
	Unclean bool

	// FencedAt is the offset of the record that last took it out of service, or an earlier one
	// past which it is known to have read nothing, and to have been given no replica.
	FencedAt Offset
	// ReconciledAt is the last record to move its replicas while it was fenced or
	// shutting down. It may not start, or stop, before that has been read.
	ReconciledAt Offset
	// OpenedAt is the offset that this incarnation reported when it had first
	// opened its logs.
	OpenedAt Offset

	FailedDirs []uuid.UUID // lost during this incarnation
}

// Live reports whether the broker is registered, and neither fenced nor about to be.
func (b *Broker) Live() bool { return b != nil && !b.Fenced && b.Leaving == Staying }

// Active reports whether the broker may lead, or join an ISR.
func (b *Broker) Active() bool { return b.Live() && !b.ShuttingDown }

// Forfeits reports whether the broker may lack messages that it once had.
func (b *Broker) Forfeits() bool { return b == nil || b.Unclean || b.Leaving == ToUnregister }

// FullyCordoned reports whether the broker has no directory for a new replica.
func (b *Broker) FullyCordoned() bool {
	return len(b.Cordoned) > 0 && !slices.ContainsFunc(b.Dirs, func(dir uuid.UUID) bool { return !slices.Contains(b.Cordoned, dir) })
}

// TakesReplicas reports whether the broker may be given a new replica.
func (b *Broker) TakesReplicas() bool { return b != nil && !b.Drained && !b.FullyCordoned() }

// CheckAssignable refuses a broker as a replica of a partition, which may have it already.
func (s *State) CheckAssignable(id BrokerID, p Partition) error {
	switch b := s.Broker(id); {
	case b == nil:
		return request.Refuse(kerr.InvalidReplicaAssignment, "Broker %d is not registered.", id)
	case b.TakesReplicas() || p.Replica(id) != nil:
		return nil
	case b.Drained:
		return request.Refuse(kerr.InvalidReplicaAssignment,
			"Broker %d is drained. `controllerd brokers undrain %[1]d` opens it to new replicas.", id)
	}
	return request.Refuse(kerr.InvalidReplicaAssignment, "All log directories of broker %d are cordoned.", id)
}

// Registration returns the record that registers the broker as it is now.
func (b *Broker) Registration() *kraft.RegisterBroker {
	return &kraft.RegisterBroker{
		BrokerID: int32(b.ID), BrokerEpoch: b.Epoch, IncarnationID: b.Incarnation,
		Endpoints: b.Endpoints, Features: b.Features, Rack: b.Rack,
		Fenced: b.Fenced, InControlledShutdown: b.ShuttingDown, LogDirs: b.Dirs, CordonedLogDirs: b.Cordoned,
	}
}

type brokerTable struct {
	registered []*Broker // by id; replaced, never changed
	known      cow.Map[BrokerID, struct{}]
}

// searchBrokers runs for every replica that changes. Most clusters number their brokers without a gap, so it tries that first.
func searchBrokers(brokers []*Broker, id BrokerID) (int, bool) {
	if len(brokers) > 0 {
		if i := uint(id - brokers[0].ID); i < uint(len(brokers)) && brokers[i].ID == id {
			return int(i), true
		}
	}
	low, high := 0, len(brokers)
	for low < high {
		if middle := (low + high) / 2; brokers[middle].ID < id {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(brokers) && brokers[low].ID == id
}

// FindBroker returns a broker from a list that is in order of id, or nil.
func FindBroker(brokers []*Broker, id BrokerID) *Broker {
	if i, ok := searchBrokers(brokers, id); ok {
		return brokers[i]
	}
	return nil
}

// put replaces the broker with an id, or removes it if no broker is given.
func (t *brokerTable) put(id BrokerID, b ...*Broker) {
	i, found := searchBrokers(t.registered, id)
	rest := t.registered[i:]
	if found {
		rest = rest[1:]
	}
	t.registered = slices.Concat(t.registered[:i], b, rest)
}

// Brokers returns the registered brokers in order of id. The slice is shared.
func (s *State) Brokers() []*Broker { return s.brokers.registered }

// Broker returns a registered broker, or nil.
func (s *State) Broker(id BrokerID) *Broker { return FindBroker(s.brokers.registered, id) }

// BrokerAt returns the broker that sent a request under an epoch, or a refusal.
func (s *State) BrokerAt(id BrokerID, epoch int64) (*Broker, error) {
	b := s.Broker(id)
	if b == nil || b.Epoch != epoch {
		return nil, request.Refuse(kerr.StaleBrokerEpoch, "Broker %d is not registered with epoch %d.", id, epoch)
	}
	return b, nil
}

// EverRegistered reports whether this cluster has ever had a broker with an id.
func (s *State) EverRegistered(id BrokerID) bool {
	_, known := s.brokers.known.Get(id)
	return known
}

// DirOnline reports whether a replica in a directory is available to its broker.
func (s *State) DirOnline(b *Broker, dir DirRef) bool {
	if dir <= DirLost {
		return dir != DirLost
	}
	id := s.dirs[dir]
	return (len(b.Dirs) == 0 || slices.Contains(b.Dirs, id)) && !slices.Contains(b.FailedDirs, id)
}

// CanServe reports whether a replica may lead, or join the ISR.
func (s *State) CanServe(r Replica) bool {
	b := s.Broker(r.Broker)
	return b.Active() && s.DirOnline(b, r.Dir)
}
