package main

import "testing"

func TestOnlyALargeHeapWithFewPointersGetsLessHeadroom(t *testing.T) {
	for _, tc := range []struct {
		name                string
		liveMiB, scannedMiB uint64
		want                uint64
	}{
		{"a small cluster", 8, 1, 100},
		{"large topics", 84, 12, 50},
		{"many small topics", 500, 400, 100},
		{"topics of 50 partitions", 78, 6, 50},
		{"topics of one partition", 56, 30, 100},
		{"the same, while large replies are in flight", 78, 25, 100},
	} {
		if got := gcPercent(tc.liveMiB<<20, tc.scannedMiB<<20); got != tc.want {
			t.Errorf("%s: GOGC %d, want %d", tc.name, got, tc.want)
		}
	}
}
