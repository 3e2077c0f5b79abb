package main

import (
	"math"
	"runtime/debug"
	"testing"
	"testing/fstest"
)

func TestOnlyALargeHeapGetsLessHeadroom(t *testing.T) {
	for _, tc := range []struct {
		name                string
		liveMiB, scannedMiB uint64
		want                uint64
	}{
		{"a small cluster", 8, 1, 100},
		{"large topics", 84, 12, 50},
		{"large requests in flight", 200, 150, 25},
		{"topics of 50 partitions", 78, 6, 50},
		{"topics of one partition", 56, 30, 100},
		{"the same, while large replies are in flight", 78, 25, 100},
	} {
		if got := gcPercent(tc.liveMiB<<20, tc.scannedMiB<<20); got != tc.want {
			t.Errorf("%s: GOGC %d, want %d", tc.name, got, tc.want)
		}
	}
}

func TestMemoryLimitFollowsTheContainerUnlessItIsSet(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(-1))
	container := func(limit string) fstest.MapFS {
		return fstest.MapFS{"proc/self/cgroup": {Data: []byte("0::/\n")}, "sys/fs/cgroup/memory.max": {Data: []byte(limit)}}
	}
	for _, step := range []struct {
		variable, container string
		want                int64
	}{
		{"", "10000000000", 9_000_000_000},
		{"5GiB", "20000000000", 9_000_000_000},
		{"", "max", math.MaxInt64},
	} {
		t.Setenv("GOMEMLIMIT", step.variable)
		followContainer(container(step.container))
		if got := debug.SetMemoryLimit(-1); got != step.want {
			t.Errorf("with GOMEMLIMIT=%s in a container of %s, the limit is %d", step.variable, step.container, got)
		}
	}
}

func TestHeadroomIsGivenBackOnceAfterLargeWork(t *testing.T) {
	var spare spareMemory
	for _, step := range []struct {
		name                           string
		heldMiB, liveMiB, allocatedMiB uint64
		want                           bool
	}{
		{"starting", 8, 4, 20, false},
		{"idle and small", 8, 4, 20, false},
		{"working", 150, 80, 900, false},
		{"idle", 150, 80, 900, true},
		{"still idle", 150, 80, 900, false},
	} {
		if got := spare.due(heapUse{step.heldMiB << 20, step.liveMiB << 20, step.allocatedMiB << 20}); got != step.want {
			t.Errorf("%s: got %t", step.name, got)
		}
	}
}
