package plans

import (
	"cmp"
	"slices"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/mover"
)

// layout is where the replicas will be once the moves chosen so far are done.
type layout struct {
	*metadata.State
	nodes map[metadata.BrokerID]*node
	// serving and aside are the brokers that can take a replica now: of an open topic, and of a closed one.
	serving, aside []*node
}

// node is a broker in a layout.
type node struct {
	id        metadata.BrokerID
	replicas  int
	preferred int // partitions that it is the first replica of
}

// partition is a partition in a layout.
type partition struct {
	topic   *metadata.Topic
	index   int32
	brokers []metadata.BrokerID
	swaps   []metadata.Swap
}

func newLayout(s *metadata.State, aside []metadata.BrokerID) *layout {
	l := &layout{State: s, nodes: map[metadata.BrokerID]*node{}}
	for _, b := range s.Brokers() {
		switch n := l.node(b.ID); {
		case !b.Active() || !b.TakesReplicas():
		case slices.Contains(aside, b.ID):
			l.aside = append(l.aside, n)
		default:
			l.serving = append(l.serving, n)
		}
	}
	return l
}

// node returns a broker, whether it is registered or not.
func (l *layout) node(id metadata.BrokerID) *node {
	n := l.nodes[id]
	if n == nil {
		n = &node{id: id, replicas: l.Load(id).Replicas}
		l.nodes[id] = n
	}
	return n
}

func newPartition(t *metadata.Topic, index int32) *partition {
	return &partition{topic: t, index: index, brokers: mover.Destination(t.Partition(index))}
}

func (p *partition) id() metadata.PartitionID {
	return metadata.PartitionID{Topic: p.topic.ID, Index: p.index}
}

func (p *partition) move() metadata.Move {
	return metadata.Move{From: mover.Destination(p.topic.Partition(p.index)), Swaps: p.swaps, Leader: p.brokers[0]}
}

func (l *layout) swap(p *partition, out, in *node) {
	i := slices.Index(p.brokers, out.id)
	p.brokers[i], p.swaps = in.id, append(p.swaps, metadata.Swap{Out: out.id, In: in.id})
	out.replicas--
	in.replicas++
	if i == 0 {
		out.preferred--
		in.preferred++
	}
}

// evacuate finds other brokers for a partition's replicas on those that leave: in
// as many racks as can be, and then the emptiest. It stops at the first that it cannot place.
func (l *layout) evacuate(p *partition, leaving []metadata.BrokerID, fewerRacks bool) Obstacle {
	candidates := l.serving
	if isAside(l.State, p.id()) {
		candidates = l.aside
	}
	for _, out := range p.brokers {
		if !slices.Contains(leaving, out) {
			continue
		}
		var best *node
		var bestGain int
		for _, n := range candidates {
			if slices.Contains(p.brokers, n.id) || slices.Contains(leaving, n.id) {
				continue
			}
			gain := rackGain(l.State, p.brokers, metadata.Swap{Out: out, In: n.id})
			if best == nil || cmp.Or(gain-bestGain, best.replicas-n.replicas) > 0 {
				best, bestGain = n, gain
			}
		}
		if best == nil {
			return NoBroker
		}
		if bestGain < 0 && !fewerRacks {
			return NoRack
		}
		l.swap(p, l.node(out), best)
	}
	return ""
}

// isAside reports whether a partition belongs on the brokers that are set aside for closed topics.
func isAside(s *metadata.State, id metadata.PartitionID) bool {
	route := s.Usage(id.Topic).Closure.Route
	return route != nil && int(id.Index) < len(route.Aside)
}

// rackGain returns by how much a swap changes the number of a partition's racks.
func rackGain(s *metadata.State, brokers []metadata.BrokerID, swap metadata.Swap) (gain int) {
	addsRack := func(id metadata.BrokerID) bool {
		b := s.Broker(id)
		return b != nil && !slices.ContainsFunc(brokers, func(id metadata.BrokerID) bool {
			other := s.Broker(id)
			return id != swap.Out && other != nil && rackOf(other) == rackOf(b)
		})
	}
	if addsRack(swap.In) {
		gain++
	}
	if addsRack(swap.Out) {
		gain--
	}
	return gain
}

// rackOf takes having no rack for a rack, as the placement of new partitions does.
func rackOf(b *metadata.Broker) string {
	if b.Rack == nil {
		return ""
	}
	return *b.Rack
}

func holdsAny(p metadata.Partition, brokers []metadata.BrokerID) bool {
	return slices.ContainsFunc(p.Replicas, func(r metadata.Replica) bool { return slices.Contains(brokers, r.Broker) })
}
