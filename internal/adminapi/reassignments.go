package adminapi

import (
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Reassignments is a page of the partitions that are moving, by topic id.
type Reassignments struct {
	Total int `json:"total"`
	Page[Reassignment]
	// Plan is the latest drain or rebalance, or nil if there never was one.
	Plan *Plan `json:"plan"`
}

// Reassignment is one partition's move.
type Reassignment struct {
	Topic     string    `json:"topic"`
	TopicID   uuid.UUID `json:"topic_id"`
	Partition int32     `json:"partition"`
	Replicas  []int32   `json:"replicas"`
	Adding    []int32   `json:"adding"`
	Removing  []int32   `json:"removing"`
	StartedAt time.Time `json:"started_at"`
	AgeMs     int64     `json:"age_ms"`
	// Waits are the replicas that must join the ISR before it can end.
	Waits []MoveWait `json:"waits"`
	// HoldsDeletion means that the topic goes once its moves have ended.
	HoldsDeletion bool `json:"holds_deletion"`
}

// MoveWait is a replica that a reassignment waits for.
type MoveWait struct {
	Broker int32      `json:"broker"`
	Reason MoveReason `json:"reason"`
}

// MoveReason says why a replica is not in the ISR.
type MoveReason string

// The reasons. Only MoveCatchingUp passes by itself.
const (
	MoveCatchingUp      MoveReason = "catching_up"
	MoveNoLeader        MoveReason = "no_leader"
	MoveUnregistered    MoveReason = "broker_unregistered"
	MoveFenced          MoveReason = "broker_fenced"
	MoveShuttingDown    MoveReason = "broker_shutting_down"
	MoveDirectoryFailed MoveReason = "directory_failed"
)
