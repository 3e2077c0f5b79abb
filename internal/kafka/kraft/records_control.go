package kraft

import "github.com/controllerd/controllerd/internal/kafka/uuid"

// ReplicaKey names a voter in a LeaderChange.
type ReplicaKey struct {
	ID          int32
	DirectoryID uuid.UUID // only in version 1, which is read but never written
}

func (r *ReplicaKey) walk(c *codec) {
	c.int32(&r.ID)
	if c.version >= 1 {
		c.uuid(&r.DirectoryID)
	}
}

// LeaderChange opens a leader's epoch.
type LeaderChange struct {
	LeaderID       int32
	Voters         []ReplicaKey
	GrantingVoters []ReplicaKey
}

// Type implements Record.
func (*LeaderChange) Type() Type { return TypeLeaderChange }

func (r *LeaderChange) walk(c *codec) {
	c.int32(&r.LeaderID)
	structs(c, &r.Voters, (*ReplicaKey).walk)
	structs(c, &r.GrantingVoters, (*ReplicaKey).walk)
}

// SnapshotHeader is the first record of a snapshot.
type SnapshotHeader struct {
	LastContainedLogTimestamp int64 // in Unix milliseconds
}

// Type implements Record.
func (*SnapshotHeader) Type() Type { return TypeSnapshotHeader }

func (r *SnapshotHeader) walk(c *codec) { c.int64(&r.LastContainedLogTimestamp) }

// SnapshotFooter is the last record of a snapshot.
type SnapshotFooter struct{}

// Type implements Record.
func (*SnapshotFooter) Type() Type { return TypeSnapshotFooter }

func (*SnapshotFooter) walk(*codec) {}

// KRaftVersion sets the kraft.version feature: 1 if the voters can change.
type KRaftVersion struct {
	Level int16
}

// Type implements Record.
func (*KRaftVersion) Type() Type { return TypeKRaftVersion }

func (r *KRaftVersion) walk(c *codec) { c.int16(&r.Level) }

// VoterEndpoint is a listener of a voter.
type VoterEndpoint struct {
	Name string
	Host string
	Port uint16
}

func (r *VoterEndpoint) walk(c *codec) {
	c.string(&r.Name)
	c.string(&r.Host)
	c.uint16(&r.Port)
}

// Voter is a member of the quorum.
type Voter struct {
	ID              int32
	DirectoryID     uuid.UUID
	Endpoints       []VoterEndpoint
	MinKRaftVersion int16
	MaxKRaftVersion int16
}

func (r *Voter) walk(c *codec) {
	c.int32(&r.ID)
	c.uuid(&r.DirectoryID)
	structs(c, &r.Endpoints, (*VoterEndpoint).walk)
	// On the wire the range is a struct of its own.
	c.int16(&r.MinKRaftVersion)
	c.int16(&r.MaxKRaftVersion)
	c.endStruct()
}

// Voters gives the whole quorum. Brokers find the leader's address in it.
type Voters struct {
	Voters []Voter
}

// Type implements Record.
func (*Voters) Type() Type { return TypeVoters }

func (r *Voters) walk(c *codec) { structs(c, &r.Voters, (*Voter).walk) }
