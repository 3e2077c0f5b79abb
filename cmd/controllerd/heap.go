package main

import (
	"context"
	"io/fs"
	"math"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/controllerd/controllerd/internal/node/limits"
)

// paceCollector fits the garbage collector to the container and to the heap until
// the context ends. An operator's GOMEMLIMIT or GOGC wins.
func paceCollector(ctx context.Context) {
	for ticks := time.Tick(time.Second); ; {
		followContainer(os.DirFS("/")) // each time, since a container can be resized while it runs
		followHeap()
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// followContainer leaves a tenth of the container's memory for what Go does not count: the program, and sockets' buffers.
func followContainer(root fs.FS) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	limit := int64(math.MaxInt64)
	if container, limited := limits.ContainerMemory(root); limited {
		limit = container - container/10
	}
	if limit != debug.SetMemoryLimit(-1) {
		debug.SetMemoryLimit(limit)
	}
}

func followHeap() {
	if os.Getenv("GOGC") != "" {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(heap)
	if percent := gcPercent(heap[0].Value.Uint64(), heap[1].Value.Uint64()); percent != heap[2].Value.Uint64() {
		debug.SetGCPercent(int(percent))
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
