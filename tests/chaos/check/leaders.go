package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// oneLeader compares what nodes hold with what brokers derive, from the log and
// from snapshots. The log alone cannot show a fault, since it has no epochs.
func oneLeader(h *history.History, _ *metadataLog) (string, error) {
	type partition struct {
		topic uuid.UUID
		index int32
	}
	type epoch struct {
		partition
		number int32
	}
	type view struct {
		partition
		source string
	}
	var problems findings
	leaders, latest := map[epoch]history.Sighting{}, map[view]history.Sighting{}
	inOrder := func(a, b history.Sighting) int { return cmp.Compare(a.Order, b.Order) }
	for _, s := range slices.SortedStableFunc(slices.Values(h.Sightings), inOrder) {
		p := partition{s.Topic, s.Partition}
		if other, known := leaders[epoch{p, s.LeaderEpoch}]; known && other.Leader != s.Leader {
			problems.add("in epoch %d, %s-%d is led by %d for %s, and by %d for %s",
				s.LeaderEpoch, s.Topic, s.Partition, other.Leader, other.Source, s.Leader, s.Source)
		}
		if before := latest[view{p, s.Source}]; s.LeaderEpoch < before.LeaderEpoch || s.PartitionEpoch < before.PartitionEpoch {
			problems.add("for %s, the leader and partition epochs of %s-%d fell from %d and %d to %d and %d",
				s.Source, s.Topic, s.Partition, before.LeaderEpoch, before.PartitionEpoch, s.LeaderEpoch, s.PartitionEpoch)
		}
		leaders[epoch{p, s.LeaderEpoch}], latest[view{p, s.Source}] = s, s
	}
	return fmt.Sprintf("%d sightings of %d leader epochs", len(h.Sightings), len(leaders)), problems.first()
}
