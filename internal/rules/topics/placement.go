package topics

import (
	"math/rand/v2"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// placer spreads replicas over racks, and within a rack over its brokers (KIP-36).
type placer struct {
	racks []rack // those that can lead come first
	// leading counts the racks with an active broker, and brokers all that are usable.
	leading, brokers int
}

type rack struct {
	active []metadata.BrokerID
	fenced []metadata.BrokerID // used last, so that a restart does not block creation
}

// placer returns the placer of new partitions, which spares the reserved brokers.
func (r *Rules) placer(s *metadata.State) *placer {
	reserved := r.reserved(s)
	return newPlacer(s, func(b *metadata.Broker) bool { return !slices.Contains(reserved, b.ID) })
}

func (r *Rules) reserved(s *metadata.State) []metadata.BrokerID {
	if r.Reserved == nil {
		return nil
	}
	return r.Reserved(s)
}

// Place spreads partitions of a width over the brokers that are admitted.
func (r *Rules) Place(s *metadata.State, partitions int32, width int, admit func(*metadata.Broker) bool) ([][]metadata.BrokerID, error) {
	p := newPlacer(s, admit)
	if err := p.check(width); err != nil {
		return nil, err
	}
	placed, next := make([][]metadata.BrokerID, partitions), p.start(width, r.Random)
	for i := range partitions {
		placed[i] = slices.Clone(next(i))
	}
	return placed, nil
}

func newPlacer(s *metadata.State, admit func(*metadata.Broker) bool) *placer {
	p := new(placer)
	byName := make(map[string]int)
	for _, b := range s.Brokers() {
		if b.ShuttingDown || b.Leaving == metadata.ToUnregister || !b.TakesReplicas() || !admit(b) {
			continue
		}
		name := "" // having no rack counts as a rack
		if b.Rack != nil {
			name = *b.Rack
		}
		i, known := byName[name]
		if !known {
			i = len(p.racks)
			byName[name] = i
			p.racks = append(p.racks, rack{})
		}
		p.brokers++
		if b.Active() {
			p.racks[i].active = append(p.racks[i].active, b.ID)
		} else {
			p.racks[i].fenced = append(p.racks[i].fenced, b.ID)
		}
	}
	slices.SortStableFunc(p.racks, func(a, b rack) int { return min(len(b.active), 1) - min(len(a.active), 1) })
	for p.leading < len(p.racks) && len(p.racks[p.leading].active) > 0 {
		p.leading++
	}
	return p
}

func (p *placer) check(width int) error {
	if p.leading == 0 {
		return request.Refuse(kerr.InvalidReplicationFactor, "No broker is unfenced and open to new replicas.")
	}
	if width > p.brokers {
		return request.Refuse(kerr.InvalidReplicationFactor,
			"The replication factor is %d, but the number of brokers open to new replicas is %d.", width, p.brokers)
	}
	return nil
}

// start returns a function that places a topic's partitions 0, 1, 2 and so on.
// Its result is valid until its next call.
//
// Racks take turns to lead, and the followers come from the racks after that,
// round and round. A whole cycle of partitions loads equal racks exactly
// evenly. Each cycle has another order, so that a broker's partitions do not
// all fail over to the same neighbour.
func (p *placer) start(width int, source rand.Source) placement {
	random, cycle := rand.New(source), p.cycle()
	brokers := make([]metadata.BrokerID, 0, width)
	return func(index int32) []metadata.BrokerID {
		if int(index)%cycle == 0 {
			p.shuffle(random)
		}
		lead, turn := int(index)%p.leading, int(index)/p.leading
		brokers = brokers[:0]
		for step := 0; len(brokers) < width; step++ {
			i, round := step%len(p.racks), step/len(p.racks)
			if i < p.leading {
				i = (lead + i) % p.leading
			}
			if broker, ok := p.racks[i].pick(turn, round); ok {
				brokers = append(brokers, broker)
			}
		}
		return brokers
	}
}

// cycle is the number of partitions in which every active broker gets to lead.
func (p *placer) cycle() int {
	largest := 0
	for _, r := range p.racks {
		largest = max(largest, len(r.active))
	}
	return largest * p.leading
}

func (p *placer) shuffle(random *rand.Rand) {
	shuffle(random, p.racks[:p.leading])
	shuffle(random, p.racks[p.leading:])
	for _, r := range p.racks {
		shuffle(random, r.active)
		shuffle(random, r.fenced)
	}
}

func shuffle[T any](random *rand.Rand, items []T) {
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// pick returns the broker that a rack gives to a partition in one round.
func (r rack) pick(turn, round int) (metadata.BrokerID, bool) {
	if round < len(r.active) {
		return r.active[(turn+round)%len(r.active)], true
	}
	round -= len(r.active)
	if round < len(r.fenced) {
		return r.fenced[(turn+round)%len(r.fenced)], true
	}
	return 0, false
}
