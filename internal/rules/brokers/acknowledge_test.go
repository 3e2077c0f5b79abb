package brokers

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/controllerd/controllerd/internal/metadata"
)

func TestEachBrokerPassesEachOfItsOffsetsOnce(t *testing.T) {
	type pass struct {
		at     metadata.Offset
		broker metadata.BrokerID
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var offsets []metadata.Offset
		for at := range metadata.Offset(40) {
			if random.IntN(3) == 0 {
				offsets = append(offsets, at)
			}
		}
		var cursors []cursor
		for id := range metadata.BrokerID(4) {
			next := metadata.Offset(random.IntN(40))
			cursors = append(cursors, cursor{&metadata.Broker{ID: id}, &next, next + metadata.Offset(random.IntN(20))})
		}
		var got, want []pass
		for _, at := range offsets {
			for _, c := range cursors {
				if at >= *c.next && at <= c.last {
					want = append(want, pass{at, c.broker.ID})
				}
			}
		}

		var at metadata.Offset
		find := func(from metadata.Offset) (metadata.Offset, bool) {
			i, _ := slices.BinarySearch(offsets, from)
			if i == len(offsets) {
				return 0, false
			}
			at = offsets[i]
			return at, true
		}
		visit := func(brokers []*metadata.Broker) {
			for _, b := range brokers {
				got = append(got, pass{at, b.ID})
			}
		}
		d := metadata.NewDraft(metadata.Empty(), 0, metadata.Limits{SliceBytes: 1, SliceEffort: 3 * lookupEffort})
		for !advanceTogether(d, slices.Clone(cursors), find, visit) {
			d.NewSlice()
			cursors = slices.DeleteFunc(cursors, func(c cursor) bool { return *c.next > c.last })
		}
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n got %v\nwant %v", seed, got, want)
		}
	}
}
