package views

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/raftnode"
)

// Status is a node's account of itself, and the cluster in figures.
type Status struct {
	NodeID    int32         `json:"node_id"`
	Release   string        `json:"release"`
	ClusterID string        `json:"cluster_id"`
	Role      raftnode.Role `json:"role"`
	Leader    int32         `json:"leader"` // -1 if none is known
	Term      uint64        `json:"term"`
	Ready     bool          `json:"ready"`
	Reason    string        `json:"reason,omitempty"` // why it is not ready
	// Cluster is nil until the node has caught up since it started.
	Cluster *Cluster `json:"cluster"`
}

// Cluster is the replicated state in figures.
type Cluster struct {
	MetadataVersion string           `json:"metadata_version"`
	Features        map[string]int16 `json:"features"`
	EndOffset       int64            `json:"end_offset"`

	ActiveBrokers        int `json:"active_brokers"`
	FencedBrokers        int `json:"fenced_brokers"`
	Topics               int `json:"topics"`
	Partitions           int `json:"partitions"`
	OfflinePartitions    int `json:"offline_partitions"`
	ImbalancedPartitions int `json:"imbalanced_partitions"`
	Reassignments        int `json:"reassignments"`

	Replicas    map[string]int  `json:"replicas"`     // by state
	TopicStages map[string]int  `json:"topic_stages"` // by how far they are from being used
	Deletions   deletion.Gauges `json:"deletions"`
	// OldestDeletionAgeMs is zero if no deletion is pending.
	OldestDeletionAgeMs int64 `json:"oldest_deletion_age_ms"`
}

// Status never fails, and asks no other node.
func (r *Reader) Status(context.Context, None) (Status, error) {
	raft := r.Controller.Raft.Status()
	status := Status{
		NodeID: raft.NodeID, Release: r.Release, ClusterID: raft.ClusterID, Role: raft.Role,
		Leader: raft.Leader, Term: raft.Term, Ready: raft.Ready, Reason: raft.Reason,
	}
	if raft.CaughtUp {
		status.Cluster = summarize(r.Controller.FSM.Image().State, time.Now())
	}
	return status, nil
}

func summarize(s *metadata.State, now time.Time) *Cluster {
	counts := &s.Counts
	c := &Cluster{
		MetadataVersion: s.Level().String(), Features: s.Features(), EndOffset: int64(s.End),
		Topics: counts.Topics, Partitions: counts.Partitions, OfflinePartitions: counts.OfflinePartitions,
		ImbalancedPartitions: counts.Imbalanced, Reassignments: counts.Reassignments,
		Replicas: map[string]int{}, TopicStages: map[string]int{},
		Deletions: deletion.Measure(s), OldestDeletionAgeMs: deletion.OldestAge(s, now).Milliseconds(),
	}
	for _, b := range s.Brokers() {
		if b.Fenced {
			c.FencedBrokers++
		} else {
			c.ActiveBrokers++
		}
	}
	for state := metadata.ReplicaNew; state < metadata.ReplicaNonExistent; state++ {
		c.Replicas[state.String()] = counts.Replicas[state]
	}
	for stage, topics := range s.StageCounts() {
		c.TopicStages[metadata.Stage(stage).String()] = topics
	}
	return c
}
