package metrics

import (
	"strconv"
	"time"

	"github.com/controllerd/controllerd/isr"
)

// node reports what this node has done, and how far it has come.
func (s scrape) node() {
	leader := s.Controller.Leader()
	s.gauge("controllerd_build_info", "The release, as a label.", 1, "version", s.Release)
	s.gauge(kafkaController+"activecontrollercount", "1 on the active controller, and 0 on the others.", oneIf(leader != nil))
	s.gauge(kafkaController+"lastappliedrecordoffset", "The offset of the last record that this node has applied.", float64(s.image.End-1))
	s.gauge(kafkaController+"lastcommittedrecordoffset", "As lastappliedrecordoffset: a node applies committed records only.",
		float64(s.image.End-1))
	if s.image.Time > 0 {
		s.gauge(kafkaController+"lastappliedrecordtimestamp", "When the leader decided the last entry that this node has applied, in Unix ms.",
			float64(s.image.Time))
		s.gauge(kafkaController+"lastappliedrecordlagms", "The age of the last entry that this node has applied, in ms.",
			float64(max(0, s.now.UnixMilli()-s.image.Time)))
	}
	s.gauge("kafka_server_metadataloader_handleloadsnapshotcount", "Snapshots that this node has loaded.", float64(s.FSM.Restores()))
	s.counter("controllerd_replica_invalid_transitions_total", "Replica state changes that this node refused as leader.",
		float64(s.Rules.Machine.InvalidTransitions()))
	s.gauge("controllerd_refused_brokers", "Brokers from another history that this node has refused in the last minute.",
		float64(len(s.Views.Foreign.List())))
	s.gauge("controllerd_brokers_watched", "Unfenced brokers whose crash this node would notice before their session ends.",
		float64(s.Crashes.Watched()))
	s.counter("controllerd_broker_crashes_fenced_total", "Brokers that this node fenced as leader on proof of a crash.",
		float64(s.Crashes.Fenced()))

	var timedOut int64
	if leader != nil {
		timedOut = leader.Feed.Sessions.TimedOut()
		if snapshot, ok := leader.Feed.Snapshots.Latest(); ok {
			s.gauge("kafka_server_snapshotemitter_latestsnapshotgeneratedbytes", "The size of the last snapshot built for brokers.",
				float64(snapshot.Size))
			s.gauge("kafka_server_snapshotemitter_latestsnapshotgeneratedagems", "The age of the last snapshot built for brokers, in ms.",
				float64(s.now.Sub(time.UnixMilli(snapshot.Time)).Milliseconds()))
		}
	}
	s.gauge(kafkaController+"timedoutbrokerheartbeatcount",
		"Broker sessions that have expired since this node became the active controller.", float64(timedOut))
}

func (s scrape) isr() {
	counts := s.Rules.ISRStats.Read()
	s.counter("controllerd_isr_changes_total", "ISR changes that this node committed as leader.", float64(counts.Changes))
	s.counter("controllerd_isr_propagations_total", "Times that this node let ISR changes out to brokers.", float64(counts.Propagations))
	s.gauge("controllerd_isr_changes_held", "Committed ISR changes that brokers cannot see yet.", float64(counts.Held))
	for _, cause := range isr.Causes() {
		s.counter("controllerd_isr_early_releases_total", "Propagations before the interval had ended, by cause.",
			float64(counts.EarlyReleases[cause]), "cause", string(cause))
	}
}

// fetchers reports on the leader how well each broker follows the log.
func (s scrape) fetchers() {
	for _, f := range s.Views.Fetchers() {
		id := strconv.Itoa(int(f.Broker))
		s.gauge("controllerd_broker_metadata_lag", "Metadata records that an unfenced broker could have and lacks.", float64(f.Lag), "broker", id)
		s.gauge("controllerd_broker_last_fetch_age_seconds", "The time since an unfenced broker last fetched metadata.",
			float64(f.LastFetchAgeMs)/1000, "broker", id)
	}
}
