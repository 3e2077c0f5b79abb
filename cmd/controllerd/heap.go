package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceCollector keeps the heap's headroom to what gcPercent says until the context
// ends, unless the operator has set GOGC.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/gogc:percent"}}
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
		metrics.Read(heap)
		if percent := gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()); percent != heap[2].Value.Uint64() {
			debug.SetGCPercent(int(percent))
		}
	}
}

// gcPercent halves Go's headroom for a large heap that is cheap to collect. A
// collection costs by the bytes that hold pointers, and partitions hold none.
func gcPercent(live, scanned uint64) uint64 {
	if live > 32<<20 && scanned < live/5 {
		return 50
	}
	return 100
}
