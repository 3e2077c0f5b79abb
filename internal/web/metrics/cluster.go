package metrics

import (
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/isr"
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
	s.counter("kafka_controller_controllerstats_uncleanleaderelections_total", "Elections that may have lost messages.", float64(counts.UncleanElections))
	s.gauge("kafka_server_metadataloader_currentmetadataversion", "The level of metadata.version.", float64(s.image.Level()))

	for state := metadata.ReplicaNew; state < metadata.ReplicaNonExistent; state++ {
		s.gauge("controllerd_replicas", "Replicas, by state.", float64(counts.Replicas[state]), "state", state.String())
	}
	s.gauge("controllerd_reassignments", "Partitions under reassignment.", float64(counts.Reassignments))
	s.gauge("controllerd_position", "Entries applied. Nodes at the same position have the same state.", float64(s.image.Position))
}

func (s scrape) deletion() {
	gauges, counts := deletion.Measure(s.image.State), &s.image.Counts
	s.gauge(kafkaController+"topicstodeletecount", "Topics being deleted that nothing blocks.", float64(gauges.Topics))
	s.gauge(kafkaController+"replicastodeletecount", "Deleted replicas whose broker is live and has not yet acknowledged.", float64(gauges.Replicas))
	for _, name := range []string{"ineligibletopicstodeletecount", "topicsineligibletodeletecount"} {
		s.gauge(kafkaController+name, "Topics whose deletion a reassignment, a fenced broker or a failed directory blocks.", float64(gauges.IneligibleTopics))
	}
	for _, name := range []string{"ineligiblereplicastodeletecount", "replicasineligibletodeletecount"} {
		s.gauge(kafkaController+name, "Replicas that cannot be deleted now.", float64(gauges.IneligibleReplicas))
	}
	s.gauge("controllerd_deletion_oldest_age_seconds", "How long the oldest pending deletion has waited.", deletion.OldestAge(s.image.State, s.now).Seconds())
	s.counter("controllerd_deletion_completed_total", "Deletions that every broker has acknowledged.", float64(counts.DeletionsCompleted))
	s.counter("controllerd_deletion_replicas_left_behind_total", "Deleted replicas that a broker may have kept as -stray directories.", float64(counts.ReplicasLeftBehind))
}

func (s scrape) isr() {
	counts := s.Rules.ISRStats.Read()
	s.counter("controllerd_isr_changes_total", "ISR changes that this node committed as leader.", float64(counts.Changes))
	s.counter("controllerd_isr_propagations_total", "Times that this node let ISR changes out to brokers.", float64(counts.Propagations))
	s.gauge("controllerd_isr_changes_held", "Committed ISR changes that brokers cannot see yet.", float64(counts.Held))
	for _, cause := range isr.Causes() {
		s.counter("controllerd_isr_early_releases_total", "Propagations before the interval had ended, by cause.", float64(counts.EarlyReleases[cause]), "cause", string(cause))
	}
}

// node reports what this node has done, and how far it has come.
func (s scrape) node() {
	leader := s.Controller.Leader()
	s.gauge("controllerd_build_info", "The release, as a label.", 1, "version", s.Release)
	s.gauge(kafkaController+"activecontrollercount", "1 on the active controller, and 0 on the others.", oneIf(leader != nil))
	s.gauge(kafkaController+"lastappliedrecordoffset", "The offset of the last record that this node has applied.", float64(s.image.End-1))
	s.gauge(kafkaController+"lastcommittedrecordoffset", "As lastappliedrecordoffset: a node applies committed records only.", float64(s.image.End-1))
	if s.image.Time > 0 {
		s.gauge(kafkaController+"lastappliedrecordtimestamp", "When the leader decided the last entry that this node has applied, in Unix ms.", float64(s.image.Time))
		s.gauge(kafkaController+"lastappliedrecordlagms", "The age of the last entry that this node has applied, in ms.", float64(max(0, s.now.UnixMilli()-s.image.Time)))
	}
	s.gauge("kafka_server_metadataloader_handleloadsnapshotcount", "Snapshots that this node has loaded.", float64(s.FSM.Restores()))
	s.counter("controllerd_replica_invalid_transitions_total", "Replica state changes that this node refused as leader.", float64(s.Rules.Machine.InvalidTransitions()))
	s.gauge("controllerd_refused_brokers", "Brokers from another history that this node has refused in the last minute.", float64(len(s.Views.Foreign.List())))

	var timedOut int64
	if leader != nil {
		timedOut = leader.Feed.Sessions.TimedOut()
		if snapshot, ok := leader.Feed.Snapshots.Latest(); ok {
			s.gauge("kafka_server_snapshotemitter_latestsnapshotgeneratedbytes", "The size of the last snapshot built for brokers.", float64(snapshot.Size))
			s.gauge("kafka_server_snapshotemitter_latestsnapshotgeneratedagems", "The age of the last snapshot built for brokers, in ms.", float64(s.now.Sub(time.UnixMilli(snapshot.Time)).Milliseconds()))
		}
	}
	s.gauge(kafkaController+"timedoutbrokerheartbeatcount", "Broker sessions that have expired since this node became the active controller.", float64(timedOut))
}
