package plans

import (
	"slices"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/mover"
)

// burden is something that brokers can hand to each other, each piece once.
type burden interface {
	of(*node) int
	// offers reports whether there is a piece that hand can pass.
	offers(from, to *node) bool
	hand(from, to *node)
}

// level evens a burden out as far as it can be handed. It always takes from the
// heaviest broker and gives to the lightest, so no move is undone by a later one.
func level(nodes []*node, b burden) {
	for nodes = slices.Clone(nodes); len(nodes) > 1; {
		slices.SortStableFunc(nodes, func(x, y *node) int { return b.of(x) - b.of(y) })
		heaviest := nodes[len(nodes)-1]
		if b.of(heaviest)-b.of(nodes[0]) < 2 {
			return
		}
		to, giver := findRelief(heaviest, nodes, b)
		if to == nil { // nor is there any for those that it can reach
			nodes = slices.DeleteFunc(nodes, func(n *node) bool { return giver[n] != nil })
			continue
		}
		for ; to != heaviest && b.offers(giver[to], to); to = giver[to] {
			b.hand(giver[to], to)
		}
	}
}

// findRelief searches for the shortest chain of brokers from the heaviest to one that is
// lighter by two. It returns that one, and who gives to each that it has reached.
func findRelief(heaviest *node, lightestFirst []*node, b burden) (*node, map[*node]*node) {
	giver := map[*node]*node{heaviest: heaviest}
	for queue := []*node{heaviest}; len(queue) > 0; queue = queue[1:] {
		for _, to := range lightestFirst {
			if giver[to] != nil || !b.offers(queue[0], to) {
				continue
			}
			giver[to] = queue[0]
			if b.of(heaviest)-b.of(to) >= 2 {
				return to, giver
			}
			queue = append(queue, to)
		}
	}
	return nil, giver
}

type pair struct{ from, to metadata.BrokerID }

// replicas are the burden of holding partitions.
type replicas struct {
	*layout
	held map[metadata.BrokerID][]*partition
	// How many of a broker's partitions are known not to suit another broker, and any in a rack.
	passed     map[pair]int
	passedRack map[brokerRack]int
}

type brokerRack struct {
	from metadata.BrokerID
	to   string
}

func newReplicas(l *layout, partitions []*partition) *replicas {
	r := &replicas{layout: l, held: map[metadata.BrokerID][]*partition{}, passed: map[pair]int{}, passedRack: map[brokerRack]int{}}
	for _, p := range partitions {
		for _, id := range p.brokers {
			r.held[id] = append(r.held[id], p)
		}
	}
	for i, n := range l.serving {
		held := r.held[n.id]
		r.held[n.id] = scatter(held, i*len(held)/len(l.serving))
	}
	return r
}

func (r *replicas) of(n *node) int { return n.replicas }

func (r *replicas) offers(from, to *node) bool {
	held, swap := r.held[from.id], metadata.Swap{Out: from.id, In: to.id}
	brokers, rack := pair{from.id, to.id}, brokerRack{from.id, rackOf(r.Broker(to.id))}
	suitsRack := func(p *partition) bool {
		return slices.Contains(p.brokers, from.id) && rackGain(r.State, p.brokers, swap) >= 0
	}
	suitsBroker := func(p *partition) bool {
		return !slices.Contains(p.brokers, to.id) && p.topic.Partition(p.index).Replica(to.id) == nil && suitsRack(p)
	}
	r.passedRack[rack] = indexFrom(held, r.passedRack[rack], suitsRack)
	r.passed[brokers] = indexFrom(held, max(r.passed[brokers], r.passedRack[rack]), suitsBroker)
	return r.passed[brokers] < len(held)
}

func (r *replicas) hand(from, to *node) {
	r.swap(r.held[from.id][r.passed[pair{from.id, to.id}]], from, to)
}

// leaders are the burden of being the preferred replica, which passes without a copy.
type leaders struct{ shared map[pair][]*partition }

// newLeaders hands on the earlier partitions first.
func newLeaders(partitions []*partition) leaders {
	l := leaders{shared: map[pair][]*partition{}}
	for _, p := range partitions {
		for _, follower := range p.brokers[1:] {
			brokers := pair{p.brokers[0], follower}
			l.shared[brokers] = append(l.shared[brokers], p)
		}
	}
	return l
}

func (l leaders) of(n *node) int { return n.preferred }

func (l leaders) offers(from, to *node) bool {
	brokers := pair{from.id, to.id}
	shared := l.shared[brokers]
	l.shared[brokers] = shared[indexFrom(shared, 0, func(p *partition) bool { return p.brokers[0] == from.id }):]
	return len(l.shared[brokers]) > 0
}

func (l leaders) hand(from, to *node) {
	mover.Promote(l.shared[pair{from.id, to.id}][0].brokers, to.id)
	from.preferred--
	to.preferred++
}

// indexFrom returns the first index from start on whose partition is wanted, or else the length.
func indexFrom(partitions []*partition, start int, wanted func(*partition) bool) int {
	for start < len(partitions) && !wanted(partitions[start]) {
		start++
	}
	return start
}

// scatter reorders partitions in strides of the golden ratio, so that the first
// few, however many, are spread evenly over the whole. Every topic then gives its
// share of what moves, and a new broker does not get one busy topic whole.
func scatter(partitions []*partition, first int) []*partition {
	n := len(partitions)
	stride := max(1, n*618/1000)
	for gcd(stride, n) != 1 {
		stride++
	}
	scattered := make([]*partition, n)
	for i := range scattered {
		scattered[i] = partitions[(first+i*stride)%n]
	}
	return scattered
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
