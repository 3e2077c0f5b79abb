package adminapi

import (
	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// TopicQuery asks for a page of topics.
type TopicQuery struct {
	Query
	// Search, if not empty, keeps the names that contain it, in any case.
	Search string `json:"search,omitempty"`
	// With, if not empty, keeps the topics that have a partition in that condition.
	With Condition `json:"with,omitempty"`
}

// Condition is something that is wrong with a partition.
type Condition string

// The conditions.
const (
	Offline         Condition = "offline"
	UnderReplicated Condition = "under_replicated"
	UnderMinISR     Condition = "under_min_isr"
)

// Topics is a page of the live topics, by name.
type Topics struct {
	Total int `json:"total"` // of all topics, whatever the search
	Page[Topic]
}

// Topic is a live topic in figures.
type Topic struct {
	Name       string    `json:"name"`
	ID         uuid.UUID `json:"id"`
	Partitions int32     `json:"partitions"`
	// Replicas counts by state, and leaves out the states that have none.
	Replicas                  map[string]int `json:"replicas"`
	OfflinePartitions         int            `json:"offline_partitions"`
	UnderReplicatedPartitions int            `json:"under_replicated_partitions"`
	UnderMinISRPartitions     int            `json:"under_min_isr_partitions"`
	Reassignments             int            `json:"reassignments"`
	// Stage says how far the topic is from being used: active, idle, closed...
	Stage          string `json:"stage"`
	DeletionQueued bool   `json:"deletion_queued"`
	// Grace is nil unless the topic is deleted, and in its grace.
	Grace *deletion.Grace `json:"grace,omitempty"`
	// Protection says why the topic cannot be deleted, if that is so.
	Protection string `json:"protection,omitempty"`
}
