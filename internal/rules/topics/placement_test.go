package topics

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

func anyBroker(*metadata.Broker) bool { return true }

func clusterOf(brokers []kraft.RegisterBroker) *metadata.State {
	d := metadata.NewDraft(metadata.Empty(), 0, metadata.DefaultLimits())
	for i := range brokers {
		brokers[i].BrokerID = int32(i)
		d.Publish(&brokers[i])
	}
	return &d.State
}

func TestPlacementInAnyCluster(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		brokers, usable, racks, leads := make([]kraft.RegisterBroker, 1+random.IntN(9)), 0, map[string]bool{}, false
		for i := range brokers {
			b := kraft.RegisterBroker{
				Rack: new(strconv.Itoa(random.IntN(4))), Fenced: random.IntN(4) == 0, InControlledShutdown: random.IntN(8) == 0,
			}
			brokers[i] = b
			if !b.InControlledShutdown {
				usable, racks[*b.Rack], leads = usable+1, true, leads || !b.Fenced
			}
		}
		s, width := clusterOf(brokers), 1+random.IntN(5)
		p := newPlacer(s, anyBroker)
		if err := p.check(width); (err == nil) != (leads && width <= usable) {
			t.Fatalf("seed %d: %v, with %d usable brokers for %d replicas", seed, err, usable, width)
		} else if err != nil {
			continue
		}
		next := p.start(width, random)
		for index := range int32(30) {
			placed, spread := next(index), map[string]bool{}
			for i, id := range placed {
				b := s.Broker(id)
				spread[*b.Rack] = true
				skipped := slices.ContainsFunc(s.Brokers(), func(o *metadata.Broker) bool {
					return o.Active() && *o.Rack == *b.Rack && !slices.Contains(placed, o.ID)
				})
				if b.ShuttingDown || slices.Index(placed, id) != i || b.Fenced && (i == 0 || skipped) {
					t.Fatalf("seed %d: %v should not have broker %d there", seed, placed, id)
				}
			}
			if len(placed) != width || len(spread) != min(width, len(racks)) {
				t.Fatalf("seed %d: %v is on %d racks of %d", seed, placed, len(spread), len(racks))
			}
		}
	}
}

func TestPlacementLoadsEqualRacksEvenly(t *testing.T) {
	for _, c := range []struct{ racks, each, width int }{{1, 6, 3}, {3, 2, 3}, {3, 3, 2}, {2, 3, 3}, {4, 1, 3}} {
		brokers := make([]kraft.RegisterBroker, c.racks*c.each)
		for i := range brokers {
			brokers[i].Rack = new(strconv.Itoa(i % c.racks))
		}
		const cycles = 20
		next := newPlacer(clusterOf(brokers), anyBroker).start(c.width, rand.NewPCG(1, 2))
		leaders, replicas, successors := map[metadata.BrokerID]int{}, map[metadata.BrokerID]int{}, map[metadata.BrokerID]bool{}
		for index := range int32(cycles * len(brokers)) {
			placed := next(index)
			leaders[placed[0]]++
			if placed[0] == 0 {
				successors[placed[1]] = true
			}
			for _, id := range placed {
				replicas[id]++
			}
		}
		if slices.Max(slices.Collect(maps.Values(leaders))) != cycles ||
			slices.Max(slices.Collect(maps.Values(replicas))) != cycles*c.width || len(successors) < 2 {
			t.Errorf("%+v: leaders %v, replicas %v, and broker 0 fails over to %v", c, leaders, replicas, successors)
		}
	}
}
