package adminapi

import (
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// DeletionQuery asks for a page of pending or completed deletions.
type DeletionQuery struct {
	Query
	// Topic, if not empty, leaves out the deletions of every other name.
	Topic string `json:"topic,omitempty"`
	// State and Broker keep the pending deletions that are in that state, and that wait for that broker.
	State  DeletionState `json:"state,omitempty"`
	Broker *int32        `json:"broker,omitempty"`
}

// DeletionState says what a pending deletion waits for.
type DeletionState string

// The states.
const (
	DeletionInGrace    DeletionState = "grace"
	DeletionBlocked    DeletionState = "blocked"
	DeletionInProgress DeletionState = "in_progress"
)

// Deletions is the backlog in figures, and a page of it: the queued topics,
// then the removed ones, oldest first. The figures ignore the query.
type Deletions struct {
	Gauges      deletion.Gauges `json:"gauges"`
	OldestAgeMs int64           `json:"oldest_age_ms"`
	// Completed and ReplicasLeftBehind count from when the cluster was created.
	Completed          int64 `json:"completed"`
	ReplicasLeftBehind int64 `json:"replicas_left_behind"`
	// InGrace counts the ineligible topics that wait only for their grace to end.
	InGrace int `json:"in_grace"`
	// Blockers sums the waits up. BlockersPartial means that the topics which wait for
	// a reassignment have so many partitions that only the first of them were counted.
	Blockers        []deletion.Blocker `json:"blockers"`
	BlockersPartial bool               `json:"blockers_partial"`
	Page[deletion.Pending]
}

// CompletedDeletion says who deleted a topic, and when the last broker gave it up.
type CompletedDeletion struct {
	Topic       string    `json:"topic"`
	TopicID     uuid.UUID `json:"topic_id"`
	RequestedAt time.Time `json:"requested_at"`
	RequestedBy string    `json:"requested_by"`
	CompletedAt time.Time `json:"completed_at"`
	// These three are what it takes to create the topic again. Format 1 does not keep them.
	Partitions        int32             `json:"partitions,omitempty"`
	ReplicationFactor int16             `json:"replication_factor,omitempty"`
	Configs           map[string]string `json:"configs,omitempty"`
	// LeftBehind is what brokers may still have of it.
	LeftBehind []deletion.Left `json:"left_behind,omitempty"`
}
