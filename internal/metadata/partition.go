package metadata

import (
	"cmp"
	"fmt"
	"slices"
)

// BrokerID is a broker's node.id.
type BrokerID int32

// NoLeader is the leader of a partition that is offline.
const NoLeader BrokerID = -1

// Compare orders ids.
func (id BrokerID) Compare(other BrokerID) int { return cmp.Compare(id, other) }

// ReplicaState is a replica's place in its life. The statemachine package
// says which changes of it are valid.
type ReplicaState uint8

// The states, with the codes that Kafka gave them.
const (
	ReplicaNew ReplicaState = iota + 1
	ReplicaOnline
	ReplicaOffline
	ReplicaDeletionStarted
	ReplicaDeletionSuccessful
	ReplicaDeletionIneligible
	ReplicaNonExistent
)

var replicaStateNames = [...]string{
	ReplicaNew:                "NewReplica",
	ReplicaOnline:             "OnlineReplica",
	ReplicaOffline:            "OfflineReplica",
	ReplicaDeletionStarted:    "ReplicaDeletionStarted",
	ReplicaDeletionSuccessful: "ReplicaDeletionSuccessful",
	ReplicaDeletionIneligible: "ReplicaDeletionIneligible",
	ReplicaNonExistent:        "NonExistentReplica",
}

func (s ReplicaState) String() string { return replicaStateNames[s] }

// MarshalText gives the name, so that a JSON log reads like a plain one.
func (s ReplicaState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText is the reverse of MarshalText.
func (s *ReplicaState) UnmarshalText(text []byte) error {
	i := slices.Index(replicaStateNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("%q is no replica state", text)
	}
	*s = ReplicaState(i)
	return nil
}

func (s ReplicaState) valid() bool { return s >= ReplicaNew && s <= ReplicaNonExistent }

// Role is a set of the lists of a partition that a replica is in. Keeping the
// lists as marks on the replicas means that none can hold a broker that has no replica.
type Role uint8

// The lists of a partition.
const (
	InISR      Role = 1 << iota
	InELR           // out of the ISR, but known to hold every committed message
	LastLeader      // led last, and the ISR has been empty since
	Adding          // being added by a reassignment
	Removing        // being removed by a reassignment
)

// Replica is one broker's copy of a partition.
type Replica struct {
	Broker BrokerID
	Dir    DirRef
	State  ReplicaState
	Roles  Role
}

// Is reports whether the replica has any of the roles.
func (r Replica) Is(roles Role) bool { return r.Roles&roles != 0 }

// Set gives or takes a role.
func (r *Replica) Set(role Role, on bool) {
	if on {
		r.Roles |= role
	} else {
		r.Roles &^= role
	}
}

func (r Replica) stateAndRoles() byte { return byte(r.State)<<5 | byte(r.Roles) }

func (r *Replica) setStateAndRoles(b byte) { r.State, r.Roles = ReplicaState(b>>5), Role(b&0x1f) }

// Leadership is what a partition has beside its replicas.
type Leadership struct {
	Leader BrokerID // in the ISR, or NoLeader

	// Brokers count both epochs for themselves, one for each record that they
	// see, so only applying such a record may change them.
	LeaderEpoch    int32
	PartitionEpoch int32

	Recovering bool // the leader was elected uncleanly, and has not yet recovered
	Reported   bool // the leader itself asked for the latest record that brokers see
}

// Partition is a view of one partition. Replicas points into the state, and
// must be cloned before it is changed or kept across a change.
type Partition struct {
	Leadership
	Replicas []Replica // in order of preference
}

// Replica returns the broker's replica, or nil.
func (p Partition) Replica(broker BrokerID) *Replica {
	for i := range p.Replicas {
		if p.Replicas[i].Broker == broker {
			return &p.Replicas[i]
		}
	}
	return nil
}

// Count returns how many replicas have any of the roles.
func (p Partition) Count(roles Role) (n int) {
	for _, r := range p.Replicas {
		if r.Is(roles) {
			n++
		}
	}
	return n
}

// SameBrokers reports whether two partitions have the same brokers, in the same order.
func (p Partition) SameBrokers(other Partition) bool {
	return slices.EqualFunc(p.Replicas, other.Replicas, func(a, b Replica) bool { return a.Broker == b.Broker })
}

// Reassigning reports whether a reassignment is under way.
func (p Partition) Reassigning() bool { return p.Count(Adding|Removing) > 0 }

// AppendBrokers appends the brokers of all replicas.
func (p Partition) AppendBrokers(ids []int32) []int32 {
	ids = slices.Grow(ids, len(p.Replicas))
	for _, r := range p.Replicas {
		ids = append(ids, int32(r.Broker))
	}
	return ids
}

// AppendMembers appends the brokers that have a role: in the order of the
// replicas, except that Kafka lists those of a reassignment by id.
func (p Partition) AppendMembers(ids []int32, role Role) []int32 {
	start := len(ids)
	for _, r := range p.Replicas {
		if r.Is(role) {
			ids = append(ids, int32(r.Broker))
		}
	}
	if role == Adding || role == Removing {
		slices.Sort(ids[start:])
	}
	return ids
}

// check refuses a partition that would mislead a broker.
func (p Partition) check(s *State) error {
	if len(p.Replicas) == 0 {
		return faultf("no replicas")
	}
	for i, r := range p.Replicas {
		switch {
		case r.State < ReplicaNew || r.State > ReplicaOffline:
			return faultf("replica on broker %d is in state %d", r.Broker, r.State)
		case !s.declared(r.Dir):
			return faultf("replica on broker %d is in an undeclared directory", r.Broker)
		case r.Is(InISR) && r.Is(InELR):
			return faultf("broker %d is in both the ISR and the ELR", r.Broker)
		case p.Replica(r.Broker) != &p.Replicas[i]:
			return faultf("broker %d has two replicas", r.Broker)
		}
	}
	if leader := p.Replica(p.Leader); p.Leader != NoLeader && (leader == nil || !leader.Is(InISR)) {
		return faultf("leader %d is not in the ISR", p.Leader)
	}
	return nil
}
