// Package metrics exports a node's figures to Prometheus. Where KRaft has the
// same figure it keeps the name that Strimzi's dashboards use. A scrape reads
// counters that the state keeps, so it costs the same at any cluster size.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/admin/views"
	"github.com/controllerd/controllerd/internal/node/crash"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/raftnode"
)

// Sources is where the figures come from.
type Sources struct {
	Controller *writer.Controller
	Release    string
	Raft       *raftnode.Node
	FSM        *fsm.FSM
	Rules      *core.Shared
	Views      *views.Reader
	Crashes    *crash.Detector
}

// NewRegistry returns a registry of one node's metrics.
func NewRegistry(sources Sources) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{sources}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(sources.Controller.Stats.Collectors()...)
	return registry
}

type collector struct{ Sources }

// Describe announces nothing, because which metrics there are depends on how
// far the node has come.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	// Until the node has caught up its state may be old or empty, and a false
	// zero would silence an alert. So the order of these two reads matters.
	caughtUp := c.Controller.Loaded()
	s := scrape{Sources: c.Sources, out: out, image: c.FSM.Image(), now: time.Now()}
	s.node()
	s.raft()
	s.isr()
	s.fetchers()
	if caughtUp {
		s.cluster()
		s.deletion()
		s.format()
		s.backup()
	}
}

// scrape is one reading of everything.
type scrape struct {
	Sources
	out   chan<- prometheus.Metric
	image *fsm.Image
	now   time.Time
}

// gauge and counter report one series. Labels come as name, value.
func (s scrape) gauge(name, help string, value float64, labels ...string) {
	s.report(prometheus.GaugeValue, name, help, value, labels)
}

func (s scrape) counter(name, help string, value float64, labels ...string) {
	s.report(prometheus.CounterValue, name, help, value, labels)
}

func (s scrape) report(kind prometheus.ValueType, name, help string, value float64, labels []string) {
	fixed := prometheus.Labels{}
	for i := 0; i < len(labels); i += 2 {
		fixed[labels[i]] = labels[i+1]
	}
	s.out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, fixed), kind, value)
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
