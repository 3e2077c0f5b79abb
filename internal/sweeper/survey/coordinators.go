package survey

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/metadata"
)

// probes returns, for each broker, the name of a group for every partition of
// the offsets topic that it leads.
//
// A broker lists the groups of the partitions that it has loaded, and says
// nothing of one that it has yet to hear of, or has failed to load. Asking for
// a group's offsets shows the difference, and creates no group.
func (t *taking) probes() map[metadata.BrokerID][]string {
	offsets := t.survey.Base.TopicNamed(inactivity.OffsetsTopic)
	if offsets == nil {
		return nil
	}
	probes, probed := make(map[metadata.BrokerID][]string), make([]bool, offsets.Size())
	for n, left := 0, len(probed); left > 0; n++ {
		name := "controllerd-probe-" + strconv.Itoa(n)
		if index := partitionOf(name, offsets.Size()); !probed[index] {
			leader := offsets.Partition(index).Leader
			if !t.survey.Base.Broker(leader).Live() {
				t.blind(fmt.Sprintf("partition %d of %s has no leader, so its groups have no coordinator", index, offsets.Name))
			}
			probes[leader], probed[index], left = append(probes[leader], name), true, left-1
		}
	}
	return probes
}

// partitionOf places a group with an ASCII name as Kafka does, by Java's hash.
func partitionOf(group string, partitions int32) int32 {
	var hash int32
	for _, c := range group {
		hash = 31*hash + c
	}
	if hash == math.MinInt32 {
		return 0
	}
	return max(hash, -hash) % partitions
}

func (v *visit) checkCoordinators(ctx context.Context, probes []string) error {
	for batch := range slices.Chunk(probes, groupsPerRequest) {
		groups := newGroups(batch)
		if err := v.fetchOffsets(ctx, groups); err != nil {
			return err
		}
		for _, name := range batch {
			if err := groups[name].offsets; err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
				return fmt.Errorf("it does not show all the groups that it coordinates: %w", err)
			}
		}
	}
	return nil
}
