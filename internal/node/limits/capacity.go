package limits

import "github.com/prometheus/client_golang/prometheus"

// Capacity is all that one node shares out among its clients.
type Capacity struct {
	Memory           *Budget
	Controller, HTTP *Connections
}

// NewCapacity follows the limit on file handles, and max.connections for the controller listeners.
func NewCapacity(maxConnections int) Capacity {
	return Capacity{
		Memory:     NewBudget(),
		Controller: NewConnections(func() int { return min(maxConnections, FileHandles().Controller) }),
		HTTP:       NewConnections(func() int { return FileHandles().HTTP }),
	}
}

var (
	memoryTaken = prometheus.NewDesc("controllerd_request_memory_bytes",
		"What requests and replies have taken of their memory budget.", nil, nil)
	memoryWaiters = prometheus.NewDesc("controllerd_request_memory_waiting",
		"Requests that wait for room in that budget.", nil, nil)
	connectionsOpen = prometheus.NewDesc("controllerd_connections",
		"Open connections, by port.", []string{"port"}, nil)
	connectionsEvicted = prometheus.NewDesc("controllerd_connections_evicted_total",
		"Connections closed to make room for new ones, by port.", []string{"port"}, nil)
)

// Describe implements prometheus.Collector.
func (c Capacity) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

// Collect implements prometheus.Collector.
func (c Capacity) Collect(out chan<- prometheus.Metric) {
	bytes, waiting := c.Memory.Usage()
	out <- prometheus.MustNewConstMetric(memoryTaken, prometheus.GaugeValue, float64(bytes))
	out <- prometheus.MustNewConstMetric(memoryWaiters, prometheus.GaugeValue, float64(waiting))
	for port, table := range map[string]*Connections{"controller": c.Controller, "http": c.HTTP} {
		open, evicted := table.Usage()
		out <- prometheus.MustNewConstMetric(connectionsOpen, prometheus.GaugeValue, float64(open), port)
		out <- prometheus.MustNewConstMetric(connectionsEvicted, prometheus.CounterValue, float64(evicted), port)
	}
}
