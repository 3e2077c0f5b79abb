package adminapi

import "github.com/controllerd/controllerd/internal/kafka/uuid"

// PartitionQuery asks for a page of one topic's partitions.
type PartitionQuery struct {
	Query
	PartitionFilter
	Topic string `json:"topic"`
}

// Partitions is one topic, and a page of its partitions in order.
type Partitions struct {
	Topic Topic `json:"topic"`
	Page[Partition]
}

// Partition is as committed, so its ISR may be newer than what brokers see.
type Partition struct {
	Index          int32     `json:"index"`
	Leader         int32     `json:"leader"` // -1 if it is offline
	LeaderEpoch    int32     `json:"leader_epoch"`
	PartitionEpoch int32     `json:"partition_epoch"`
	Recovering     bool      `json:"recovering"`
	Replicas       []Replica `json:"replicas"` // in order of preference
}

// Replica is one broker's copy of a partition.
type Replica struct {
	Broker    int32     `json:"broker"`
	State     string    `json:"state"`
	Directory uuid.UUID `json:"directory"`
	InISR     bool      `json:"in_isr"`
	InELR     bool      `json:"in_elr"`
	Adding    bool      `json:"adding"`
	Removing  bool      `json:"removing"`
}
