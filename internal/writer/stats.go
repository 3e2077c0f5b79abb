package writer

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/controllerd/controllerd/internal/rules/core"
)

// Stats measures the writer, under KRaft's names where KRaft has the same figure.
type Stats struct {
	QueueTime, ProcessingTime prometheus.Summary
	Batches                   prometheus.Counter
	Started, Faults           prometheus.Counter
}

func newStats() Stats {
	summary := func(name, help string) prometheus.Summary {
		return prometheus.NewSummary(prometheus.SummaryOpts{
			Name: "kafka_controller_controllereventmanager_" + name, Help: help, AgeBuckets: 2,
			Objectives: map[float64]float64{0.5: 0.05, 0.99: 0.005},
		})
	}
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return Stats{
		QueueTime:      summary("eventqueuetimems", "Milliseconds that the first request of a batch waited for the writer."),
		ProcessingTime: summary("eventqueueprocessingtimems", "Milliseconds that the writer took to decide a batch."),
		Batches:        counter("controllerd_batches_total", "Batches that this node has committed as leader."),
		Started: counter("kafka_controller_kafkacontroller_eventqueueoperationsstartedcount",
			"Requests that this node's writer has started on."),
		Faults: counter("kafka_controller_kafkacontroller_metadataerrorcount", "Decisions that were taken back because they met a bug."),
	}
}

// Collectors returns every metric, for a registry.
func (s Stats) Collectors() []prometheus.Collector {
	return []prometheus.Collector{s.QueueTime, s.ProcessingTime, s.Batches, s.Started, s.Faults}
}

func (s Stats) measure(batch []core.Request, started, decided time.Time) {
	if len(batch) == 0 {
		return
	}
	s.Started.Add(float64(len(batch)))
	if first, ok := batch[0].(*queued); ok {
		s.QueueTime.Observe(max(0, started.Sub(first.since).Seconds()*1000))
	}
	s.ProcessingTime.Observe(decided.Sub(started).Seconds() * 1000)
}
