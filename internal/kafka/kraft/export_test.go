package kraft

import (
	"slices"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// The tests against Kafka are in a package of their own, since their harness imports this one.
var (
	CheckKRaftLog = checkKRaftLog
	SegmentAt     = segmentAt
)

// EveryVersion writes each sample in all versions up to that of the level.
func EveryVersion(t *testing.T, level Level) []byte {
	t.Helper()
	w := NewWriter(nil, WriterOptions{Level: level})
	wide, emptied := sampleOf[*PartitionChange](), NewPartitionChange(idA, 1)
	wide.Directories = slices.Repeat([]uuid.UUID{idB}, 100)
	emptied.ISR, emptied.Leader = []int32{}, NoLeader
	for _, r := range append(samples(), wide, &emptied) {
		last, err := Version(r, level)
		if err != nil || (r.Type() == TypeLeaderChange && level < MaxLevel) { // older tools do not print its fields
			continue
		}
		for version := range last + 1 {
			if err := w.appendVersion(r, version); err != nil {
				t.Fatal(err)
			}
		}
	}
	return w.Bytes()
}
