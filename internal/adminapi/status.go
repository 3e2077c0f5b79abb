package adminapi

import (
	"time"

	"github.com/controllerd/controllerd/deletion"
)

// Status is a node's account of itself, and the cluster in figures.
type Status struct {
	NodeID    int32  `json:"node_id"`
	Release   string `json:"release"`
	ClusterID string `json:"cluster_id"`
	// QuorumID tells apart quorums that share a cluster id. The first release does not send it.
	QuorumID string `json:"quorum_id"`
	Role     string `json:"role"`
	Leader   int32  `json:"leader"` // -1 if none is known
	Term     uint64 `json:"term"`
	Ready    bool   `json:"ready"`
	Reason   string `json:"reason,omitempty"` // why it is not ready
	// Warnings are sentences about what needs an operator, whether or not the node is ready.
	Warnings []string `json:"warnings"`
	// Format and Cluster are nil until the node has caught up since it started.
	Format  *Format  `json:"format"`
	Cluster *Cluster `json:"cluster"`
	// Fetchers has every unfenced broker. It is nil except on the active controller.
	Fetchers []Fetcher `json:"fetchers"`
}

// Fetcher is how well a broker follows the metadata log.
type Fetcher struct {
	Broker int32 `json:"broker"`
	// Lag counts the records that it could have and lacks.
	Lag int64 `json:"lag"`
	// LastFetchAgeMs counts from the start of the leadership if it has not fetched since.
	LastFetchAgeMs int64 `json:"last_fetch_age_ms"`
	// Blind means that it sends heartbeats, but has long stopped fetching.
	Blind bool `json:"blind"`
}

// Cluster is the replicated state in figures.
type Cluster struct {
	MetadataVersion string           `json:"metadata_version"`
	Features        map[string]int16 `json:"features"`
	EndOffset       int64            `json:"end_offset"`
	// AsOf is when the leader decided the last write that this node has applied.
	AsOf time.Time `json:"as_of"`

	ActiveBrokers        int `json:"active_brokers"`
	FencedBrokers        int `json:"fenced_brokers"`
	Topics               int `json:"topics"`
	Partitions           int `json:"partitions"`
	OfflinePartitions    int `json:"offline_partitions"`
	ImbalancedPartitions int `json:"imbalanced_partitions"`
	Reassignments        int `json:"reassignments"`

	UnderReplicatedPartitions int `json:"under_replicated_partitions"`
	UnderMinISRPartitions     int `json:"under_min_isr_partitions"`

	Replicas    map[string]int  `json:"replicas"`     // by state
	TopicStages map[string]int  `json:"topic_stages"` // by how far they are from being used
	Deletions   deletion.Gauges `json:"deletions"`
	// TopicsInGrace are among the ineligible ones.
	TopicsInGrace int `json:"topics_in_grace"`
	// LeftBehind counts the pairs of a deleted topic and a broker that may have kept files of it.
	LeftBehind int `json:"left_behind"`
	// OldestDeletionAgeMs is zero if no deletion is pending.
	OldestDeletionAgeMs int64 `json:"oldest_deletion_age_ms"`
}
