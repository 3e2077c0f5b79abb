package views

import (
	"context"
	"fmt"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/raftnode"
)

// Status never fails, and asks no other node.
func (r *Reader) Status(context.Context, adminapi.None) (adminapi.Status, error) {
	raft := r.Raft.Status()
	status := adminapi.Status{
		NodeID: raft.NodeID, Release: r.Release, ClusterID: raft.ClusterID, QuorumID: raft.QuorumID, Role: string(raft.Role),
		Leader: raft.Leader, Term: raft.Term, Ready: true, Warnings: warningsOf(raft),
	}
	if err := r.Controller.Ready(); err != nil {
		status.Ready, status.Reason = false, err.Error()
	}
	if raft.CaughtUp {
		s := r.FSM.Image().State
		status.Cluster = summarize(s, r.Rules.Machine.DefaultMinISR(s), time.Now())
		status.Format = r.Format()
	}
	status.Fetchers = r.Fetchers()
	return status, nil
}

func warningsOf(raft raftnode.Status) []string {
	warnings := append([]string{}, raft.VoterWarnings...)
	if raft.SlowDisk {
		warnings = append(warnings, fmt.Sprintf("The disk of node %d is slow, and writes and elections may wait for it.", raft.NodeID))
	}
	if raft.SecondQuorum != "" {
		warnings = append(warnings, fmt.Sprintf("There are two quorums: %s. Stop the nodes of the one to give up, "+
			"move away their Raft directories, and restart them.", raft.SecondQuorum))
	}
	return warnings
}

// Fetchers returns how well each unfenced broker follows the log, or nil unless this node is the active controller.
func (r *Reader) Fetchers() []adminapi.Fetcher {
	leader := r.Controller.Leader()
	if leader == nil {
		return nil
	}
	fetchers := []adminapi.Fetcher{}
	for p := range leader.Feed.Progress(r.FSM.Image().State, time.Now()) {
		fetchers = append(fetchers, adminapi.Fetcher{
			Broker: int32(p.Broker), Lag: int64(p.Lag), LastFetchAgeMs: p.Silence.Milliseconds(), Blind: p.Blind(),
		})
	}
	return fetchers
}

func summarize(s *metadata.State, defaultMinISR int, now time.Time) *adminapi.Cluster {
	counts := &s.Counts
	c := &adminapi.Cluster{
		MetadataVersion: s.Level().String(), Features: s.Features(), EndOffset: int64(s.End), AsOf: time.UnixMilli(s.Time).UTC(),
		Topics: counts.Topics, Partitions: counts.Partitions, OfflinePartitions: counts.OfflinePartitions,
		ImbalancedPartitions: counts.Imbalanced, Reassignments: counts.Reassignments,
		UnderReplicatedPartitions: s.UnderReplicated(), UnderMinISRPartitions: s.UnderMinISR(defaultMinISR),
		Replicas: map[string]int{}, TopicStages: map[string]int{}, LeftBehind: s.LeftBehindCount(),
		Deletions: deletion.Measure(s), TopicsInGrace: counts.GraceTopics, OldestDeletionAgeMs: deletion.OldestAge(s, now).Milliseconds(),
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
