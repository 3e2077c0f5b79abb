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
	const tick, ticksPerSecond = 250 * time.Millisecond, 4
	var spare spareMemory
	for n, ticks := 0, time.Tick(tick); ; n++ {
		if n%ticksPerSecond == 0 {
			followContainer(os.DirFS("/")) // each time, since a container can be resized while it runs
		}
		followHeap()
		if spare.due(readHeap()) {
			debug.FreeOSMemory()
		}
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

// gcPercent cuts Go's headroom for a large heap. One with few pointers is cheap to collect, as
// partitions and small topics hold none. One with many is mostly large requests in flight.
func gcPercent(live, scanned uint64) uint64 {
	switch {
	case live > 32<<20 && scanned < live/5:
		return 50
	case live > 96<<20:
		return 25
	}
	return 100
}

// heapUse is the bytes that the heap has taken from the system, those that were live at
// the last collection, and all that were ever allocated.
type heapUse struct{ held, live, allocated uint64 }

func readHeap() heapUse {
	heap := []metrics.Sample{
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
		{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"},
	}
	metrics.Read(heap)
	return heapUse{held: heap[0].Value.Uint64() + heap[1].Value.Uint64(), live: heap[2].Value.Uint64(), allocated: heap[3].Value.Uint64()}
}

// spareMemory says when to give the collector's headroom back to the system: once large work
// has ended. Go would keep it for minutes, since an idle process is seldom collected.
type spareMemory struct{ lastTick, lastFreed uint64 }

func (s *spareMemory) due(heap heapUse) bool {
	const trickle, worthIt = 1 << 20, 16 << 20
	idle := heap.allocated-s.lastTick < trickle
	s.lastTick = heap.allocated
	if !idle || heap.held < heap.live+worthIt || heap.allocated-s.lastFreed < max(worthIt, heap.live/4) {
		return false
	}
	s.lastFreed = heap.allocated
	return true
}
