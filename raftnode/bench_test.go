package raftnode

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/controllerd/controllerd/raftnode/internal/wire"
)

func reportSpread(b *testing.B, samples []time.Duration) {
	slices.Sort(samples)
	for unit, i := range map[string]int{"p50-ms": len(samples) / 2, "p99-ms": len(samples) * 99 / 100} {
		b.ReportMetric(samples[i].Seconds()*1000, unit)
	}
}

func BenchmarkCommit(b *testing.B) {
	for _, size := range []int{100, 256 << 10} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			leader := startCluster(b, 3, nil).leader()
			reign, entry := leader.reign.Load(), fmt.Appendf(nil, "%-*s", size, "w")
			var samples []time.Duration
			b.SetBytes(int64(size))
			for b.Loop() {
				began := time.Now()
				must(b, reign.Commit(entry))
				samples = append(samples, time.Since(began))
			}
			reportSpread(b, samples)
		})
	}
}

// BenchmarkFailover measures from the fault to the next leader's first commit.
func BenchmarkFailover(b *testing.B) {
	for name, fault := range map[string]func(*cluster, *testNode){
		"killed":   func(_ *cluster, n *testNode) { n.life.stop(wire.ErrStopped) },
		"silent":   func(c *cluster, n *testNode) { c.isolate(n.self.ID, true) },
		"graceful": func(c *cluster, n *testNode) { must(c.t, n.Shutdown(c.t.Context())) },
	} {
		b.Run(name, func(b *testing.B) {
			var samples []time.Duration
			for b.Loop() {
				c := startCluster(b, 3, nil)
				c.watched()
				old := c.leader()
				survivors := c.others(old.self.ID)
				began := time.Now()
				fault(c, old)
				for n := c.reigning(survivors...); n == nil || n.commit("w") != nil; n = c.reigning(survivors...) {
					time.Sleep(100 * time.Microsecond)
				}
				samples = append(samples, time.Since(began))
				c.kill(c.running()...)
			}
			reportSpread(b, samples)
		})
	}
}

// BenchmarkFalseElections counts elections among healthy nodes that write
// without pause, with 100 ms added to each round trip.
func BenchmarkFalseElections(b *testing.B) {
	c := newCluster(b, 3, nil)
	c.delay.Store(int64(100 * time.Millisecond))
	for _, founder := range c.founders {
		c.start(founder.ID)
	}
	c.ready()
	before := c.leader().Status().Term
	for b.Loop() {
		c.commit("w")
	}
	b.ReportMetric(float64(c.leader().Status().Term-before), "elections")
}
