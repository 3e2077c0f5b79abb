package sweeper

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/metadata"
)

// skipsPerTopic bounds the closed topics that a scrape passes over in search of open ones.
const skipsPerTopic = 50

// Describe announces nothing, because a node that has not caught up has no metrics.
func (*Sweeper) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (s *Sweeper) Collect(out chan<- prometheus.Metric) {
	if !s.Raft.CaughtUp() {
		return
	}
	state := s.state()
	watch := state.Watch()
	topics := family(out, prometheus.GaugeValue, "inactive_topics", "Topics, by how they are used.", "state")
	for name, count := range inactivity.Counts(state) {
		topics(float64(count), name)
	}
	actions := family(out, prometheus.CounterValue, "inactive_actions_total",
		"Actions on inactive topics since the cluster was created.", "action")
	counts := map[string]int64{"close": watch.Closed, "reopen": watch.Reopened, "delete": watch.Deleted, "undo_move": watch.MovesUndone}
	for name, count := range counts {
		actions(float64(count), name)
	}
	family(out, prometheus.CounterValue, "inactive_requests_total",
		"Requests that this node's sweeps have sent to brokers.")(float64(s.Client.Requests()))
	if watch.WholeAt != 0 {
		family(out, prometheus.GaugeValue, "inactive_last_whole_sweep_timestamp_seconds",
			"When a sweep last saw every group.")(float64(watch.WholeAt) / 1000)
	}
	collectTopics(out, state, s.settings(state).MetricTopics)
}

// collectTopics describes the first open topics by name, so that a scrape costs
// the same in a cluster of any size.
func collectTopics(out chan<- prometheus.Metric, state *metadata.State, most int) {
	partitions := family(out, prometheus.GaugeValue, "topic_partitions", "Partitions of a topic that is not closed.", "topic")
	replicas := family(out, prometheus.GaugeValue, "topic_replicas", "Replicas of a topic that is not closed.", "topic")
	idle := family(out, prometheus.GaugeValue, "topic_idle_seconds", "How long a topic that is not closed has been seen unused.", "topic")
	shown, skipped := 0, 0
	for name, id := range state.TopicNames("") {
		if shown == most || skipped/skipsPerTopic == most {
			break
		}
		usage, t := state.Usage(id), state.Topic(id)
		if usage.Closure.Stage == metadata.StageClosed {
			skipped++
			continue
		}
		shown++
		partitions(float64(t.Size()), name)
		replicas(float64(t.Replicas()), name)
		if usage.Ends != 0 {
			idle(float64(max(0, state.Watch().Clock-usage.QuietSince))/1000, name)
		}
	}
	open := state.Counts.Topics - state.StageCounts()[metadata.StageClosed]
	family(out, prometheus.GaugeValue, "topics_without_metrics",
		"Open topics beyond inactive.topics.metrics.max.topics.")(float64(open - shown))
}

// family returns a function that emits the series of one metric.
func family(out chan<- prometheus.Metric, kind prometheus.ValueType, name, help string, labels ...string) func(float64, ...string) {
	desc := prometheus.NewDesc("controllerd_"+name, help, labels, nil)
	return func(value float64, values ...string) {
		out <- prometheus.MustNewConstMetric(desc, kind, value, values...)
	}
}
