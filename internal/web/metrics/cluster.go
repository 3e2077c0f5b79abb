package metrics

import (
	"math"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/metadata"
)

const kafkaController = "kafka_controller_kafkacontroller_"

// cluster reports the replicated state, which is the same on every node.
func (s scrape) cluster() {
	counts, active := &s.image.Counts, 0
	for _, b := range s.image.Brokers() {
		if !b.Fenced {
			active++
		}
	}
	s.gauge(kafkaController+"activebrokercount", "Registered brokers that are not fenced.", float64(active))
	s.gauge(kafkaController+"fencedbrokercount", "Registered brokers that are fenced.", float64(len(s.image.Brokers())-active))
	s.gauge(kafkaController+"globaltopiccount", "Topics.", float64(counts.Topics))
	s.gauge(kafkaController+"globalpartitioncount", "Partitions.", float64(counts.Partitions))
	s.gauge(kafkaController+"offlinepartitionscount", "Partitions with no leader.", float64(counts.OfflinePartitions))
	s.gauge(kafkaController+"preferredreplicaimbalancecount", "Partitions that their first replica does not lead.", float64(counts.Imbalanced))
	s.gauge(kafkaController+"newactivecontrollerscount", "Leaders that the quorum has had.", float64(len(s.image.Epochs)))
	s.counter("kafka_controller_controllerstats_uncleanleaderelections_total", "Elections that may have lost messages.",
		float64(counts.UncleanElections))
	s.gauge("kafka_server_metadataloader_currentmetadataversion", "The level of metadata.version.", float64(s.image.Level()))

	for state := metadata.ReplicaNew; state < metadata.ReplicaNonExistent; state++ {
		s.gauge("controllerd_replicas", "Replicas, by state.", float64(counts.Replicas[state]), "state", state.String())
	}
	s.gauge("controllerd_reassignments", "Partitions under reassignment.", float64(counts.Reassignments))
	s.gauge("controllerd_under_replicated_partitions", "Partitions whose ISR is smaller than their replication factor.",
		float64(s.image.UnderReplicated()))
	s.gauge("controllerd_under_min_isr_partitions", "Partitions whose ISR is too small to take a write with acks=all.",
		float64(s.image.UnderMinISR(s.Rules.Machine.DefaultMinISR(s.image.State))))
	waiting, started := s.image.MoveCounts()
	s.gauge("controllerd_plan_running", "1 while a drain or a rebalance is running.", oneIf(s.image.Plan().Running()))
	s.gauge("controllerd_plan_moves_left", "Partitions that it has yet to move.", float64(waiting+started))
	s.gauge("controllerd_position", "Entries applied. Nodes at the same position have the same state.", float64(s.image.Position))
}

func (s scrape) deletion() {
	gauges, counts := deletion.Measure(s.image.State), &s.image.Counts
	s.gauge(kafkaController+"topicstodeletecount", "Topics being deleted that nothing blocks.", float64(gauges.Topics))
	s.gauge(kafkaController+"replicastodeletecount", "Deleted replicas whose broker is live and has not yet acknowledged.",
		float64(gauges.Replicas))
	for _, name := range []string{"ineligibletopicstodeletecount", "topicsineligibletodeletecount"} {
		s.gauge(kafkaController+name, "Topics whose deletion a reassignment, a grace, a fenced broker or a failed directory blocks.",
			float64(gauges.IneligibleTopics))
	}
	for _, name := range []string{"ineligiblereplicastodeletecount", "replicasineligibletodeletecount"} {
		s.gauge(kafkaController+name, "Replicas that cannot be deleted now.", float64(gauges.IneligibleReplicas))
	}
	s.gauge("controllerd_deletion_oldest_age_seconds", "How long the oldest pending deletion has waited.",
		deletion.OldestAge(s.image.State, s.now).Seconds())
	s.gauge("controllerd_deletion_topics_in_grace", "Deleted topics that can still be undeleted. They count as ineligible too.",
		float64(counts.GraceTopics))
	s.counter("controllerd_deletion_completed_total", "Deletions that every broker has acknowledged.", float64(counts.DeletionsCompleted))
	s.counter("controllerd_deletion_replicas_left_behind_total", "Deleted replicas that a broker may have kept as -stray directories.",
		float64(counts.ReplicasLeftBehind))
}

// backup reports nothing at a format that cannot record one.
func (s scrape) backup() {
	if s.image.Format < metadata.Format2 {
		return
	}
	age := math.Inf(1)
	if at := s.image.BackedUpAt; at != 0 {
		age = max(s.now.Sub(time.UnixMilli(at)).Seconds(), 0)
	}
	s.gauge("controllerd_backup_age_seconds", "How long ago the newest saved backup was taken, or +Inf if there is none.", age)
}
