package kraft

import "github.com/controllerd/controllerd/internal/kafka/uuid"

// Topic creates a topic. Its Config and Partition records follow.
type Topic struct {
	Name    string
	TopicID uuid.UUID
}

// Type implements Record.
func (*Topic) Type() Type { return TypeTopic }

func (r *Topic) walk(c *codec) {
	c.string(&r.Name)
	c.uuid(&r.TopicID)
}

// RemoveTopic deletes a topic with its partitions and configs.
type RemoveTopic struct {
	TopicID uuid.UUID
}

// Type implements Record.
func (*RemoveTopic) Type() Type { return TypeRemoveTopic }

func (r *RemoveTopic) walk(c *codec) { c.uuid(&r.TopicID) }

// Values of a partition's Leader.
const (
	NoLeader       int32 = -1
	NoLeaderChange int32 = -2 // in a PartitionChange only
)

// Values of a partition's LeaderRecoveryState.
const (
	Recovered        int8 = 0
	Recovering       int8 = 1  // after an unclean election
	NoRecoveryChange int8 = -1 // in a PartitionChange only
)

// Ids that stand in for a replica's log directory. Treat them as constants.
var (
	// DirMigrating marks a replica from before directories had ids.
	DirMigrating = uuid.UUID{}
	// DirUnassigned marks a replica whose broker has yet to pick a directory.
	DirUnassigned = uuid.UUID{15: 1}
	// DirLost marks a replica in an offline directory whose id is not known.
	DirLost = uuid.UUID{15: 2}
)

// Partition creates a partition, or gives its whole state in a snapshot.
type Partition struct {
	PartitionID         int32
	TopicID             uuid.UUID
	Replicas            []int32
	ISR                 []int32
	RemovingReplicas    []int32
	AddingReplicas      []int32
	Leader              int32
	LeaderRecoveryState int8
	LeaderEpoch         int32
	PartitionEpoch      int32
	Directories         []uuid.UUID // one for each replica, in the same order
	ELR                 []int32     // eligible leader replicas
	LastKnownELR        []int32
}

// Type implements Record.
func (*Partition) Type() Type { return TypePartition }

func (r *Partition) walk(c *codec) {
	c.int32(&r.PartitionID)
	c.uuid(&r.TopicID)
	c.int32s(&r.Replicas)
	c.int32s(&r.ISR)
	c.int32s(&r.RemovingReplicas)
	c.int32s(&r.AddingReplicas)
	c.int32(&r.Leader)
	c.int32(&r.LeaderEpoch)
	c.int32(&r.PartitionEpoch)
	if c.version >= 1 {
		c.uuids(&r.Directories)
	}
	if c.tag(0, r.LeaderRecoveryState != Recovered) {
		c.int8(&r.LeaderRecoveryState)
	}
	if c.version < 2 {
		return
	}
	if c.tag(1, len(r.ELR) > 0) && !c.null(false) {
		c.int32s(&r.ELR)
	}
	if c.tag(2, len(r.LastKnownELR) > 0) && !c.null(false) {
		c.int32s(&r.LastKnownELR)
	}
}

// PartitionChange changes some of a partition's fields. Each such record adds
// one to the partition epoch, and to the leader epoch if it states a Leader.
//
// A nil list leaves its field alone, and an empty one empties it. Start from
// NewPartitionChange: the zero value would make broker 0 the leader.
type PartitionChange struct {
	PartitionID         int32
	TopicID             uuid.UUID
	ISR                 []int32
	Leader              int32 // or NoLeaderChange
	Replicas            []int32
	RemovingReplicas    []int32
	AddingReplicas      []int32
	LeaderRecoveryState int8 // or NoRecoveryChange
	Directories         []uuid.UUID
	ELR                 []int32
	LastKnownELR        []int32
}

// Type implements Record.
func (*PartitionChange) Type() Type { return TypePartitionChange }

func (r *PartitionChange) walk(c *codec) {
	c.int32(&r.PartitionID)
	c.uuid(&r.TopicID)
	c.taggedInt32s(0, &r.ISR)
	if c.tag(1, r.Leader != NoLeaderChange) {
		c.int32(&r.Leader)
	}
	c.taggedInt32s(2, &r.Replicas)
	c.taggedInt32s(3, &r.RemovingReplicas)
	c.taggedInt32s(4, &r.AddingReplicas)
	if c.tag(5, r.LeaderRecoveryState != NoRecoveryChange) {
		c.int8(&r.LeaderRecoveryState)
	}
	if c.version >= 2 {
		c.taggedInt32s(6, &r.ELR)
		c.taggedInt32s(7, &r.LastKnownELR)
	}
	if c.version >= 1 {
		c.taggedUUIDs(8, &r.Directories)
	}
}

// NewPartitionChange returns a change that leaves every field alone.
func NewPartitionChange(topic uuid.UUID, partition int32) PartitionChange {
	return PartitionChange{TopicID: topic, PartitionID: partition, Leader: NoLeaderChange, LeaderRecoveryState: NoRecoveryChange}
}

// ClearELR empties the ELR and last known ELR of a topic's partitions.
type ClearELR struct {
	TopicName string // empty for all topics
}

// Type implements Record.
func (*ClearELR) Type() Type { return TypeClearELR }

func (r *ClearELR) walk(c *codec) { c.string(&r.TopicName) }
