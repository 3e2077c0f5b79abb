package adminapi

import (
	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// TopicQuery asks for a page of topics.
type TopicQuery struct {
	Query
	PartitionFilter // keeps the topics that have such a partition
}

// PartitionFilter selects the partitions that pass all of its parts that are set.
type PartitionFilter struct {
	With Condition `json:"with,omitempty"`
	// Broker has a replica of the partition, and Leader leads it.
	Broker *int32 `json:"broker,omitempty"`
	Leader *int32 `json:"leader,omitempty"`
}

// Condition is something that sets a partition apart.
type Condition string

// The conditions.
const (
	Offline         Condition = "offline"
	UnderReplicated Condition = "under_replicated"
	UnderMinISR     Condition = "under_min_isr"
	OfflineReplica  Condition = "offline_replica"
	Imbalanced      Condition = "imbalanced"
	Protected       Condition = "protected" // its topic is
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
