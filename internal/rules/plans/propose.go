package plans

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/mover"
)

// Proposal is a plan that has not begun.
type Proposal struct {
	metadata.Plan
	Moves []PlannedMove // by topic id
	// Loads are those of the brokers once it is done, by id.
	Loads []metadata.Load
	// Narrowed counts the partitions that end up in fewer racks.
	Narrowed int
}

// PlannedMove is a move with its partition.
type PlannedMove struct {
	ID metadata.PartitionID
	metadata.Move
}

// Propose chooses the moves of a plan. aside names the brokers that are set aside for
// closed topics. It reads every partition, so it is no job for the writer.
func Propose(s *metadata.State, plan metadata.Plan, aside []metadata.BrokerID) (*Proposal, error) {
	if err := check(s, plan); err != nil {
		return nil, err
	}
	l, proposal := newLayout(s, aside), &Proposal{Plan: plan}
	partitions := l.gather(proposal)
	if len(plan.Drains) == 0 {
		level(l.serving, newReplicas(l, partitions))
	} else if err := l.drain(partitions, plan); err != nil {
		return nil, err
	}
	moving, resting := []*partition{}, []*partition{}
	for _, p := range scatter(partitions, 0) {
		if len(p.swaps) > 0 {
			moving = append(moving, p)
		} else {
			resting = append(resting, p)
		}
	}
	level(l.serving, newLeaders(append(moving, resting...)))
	l.conclude(partitions, proposal)
	return proposal, nil
}

// gather counts the preferred replicas, and returns the partitions that a plan may move.
func (l *layout) gather(proposal *Proposal) (partitions []*partition) {
	drains := proposal.Drains
	for id, t := range l.Topics() {
		for index, p := range t.Partitions() {
			l.node(p.Replicas[0].Broker).preferred++
			for _, r := range p.Replicas {
				if r.Is(metadata.Removing) {
					l.node(r.Broker).replicas--
				}
			}
			if len(drains) > 0 && !holdsAny(p, drains) {
				continue
			}
			switch obstacle := claimed(l.State, t, p); {
			case obstacle != "" && len(drains) > 0:
				proposal.Leftovers = noteLeftover(proposal.Leftovers, t, obstacle)
			case obstacle == "" && (len(drains) > 0 || !isAside(l.State, metadata.PartitionID{Topic: id, Index: index})):
				partitions = append(partitions, newPartition(t, index))
			}
		}
	}
	return partitions
}

func (l *layout) drain(partitions []*partition, plan metadata.Plan) error {
	l.serving = slices.DeleteFunc(l.serving, func(n *node) bool { return slices.Contains(plan.Drains, n.id) })
	for _, p := range scatter(partitions, 0) {
		switch obstacle := l.evacuate(p, plan.Drains, plan.FewerRacks); {
		case obstacle == NoRack:
			return request.Refuse(kerr.InvalidReplicaAssignment,
				"Partition %s-%d would be left in fewer racks, as no broker in another can take its replica. "+
					"Start one there, or accept that with --allow-fewer-racks.", p.topic.Name, p.index)
		case obstacle == NoBroker && isAside(l.State, p.id()):
			return request.Refuse(kerr.InvalidReplicationFactor,
				"Topic %q is closed, and too few of the brokers set aside for that would be left. Set another aside, or reopen it.", p.topic.Name)
		case obstacle == NoBroker:
			return request.Refuse(kerr.InvalidReplicationFactor,
				"Partition %s-%d has %d replicas, and too few brokers would be left that are unfenced and open to new ones.",
				p.topic.Name, p.index, len(p.brokers))
		}
	}
	return nil
}

// conclude lists the partitions that differ from the state, if only in who leads.
func (l *layout) conclude(partitions []*partition, proposal *Proposal) {
	leaders := map[metadata.BrokerID]int{}
	for _, p := range partitions {
		now, preferred := p.topic.Partition(p.index), p.brokers[0]
		replica := now.Replica(preferred)
		canLead := replica == nil || replica.Is(metadata.InISR) && l.CanServe(*replica)
		if len(p.swaps) == 0 && preferred == now.Replicas[0].Broker && (preferred == now.Leader || !canLead) {
			continue
		}
		move := p.move()
		proposal.Moves = append(proposal.Moves, PlannedMove{p.id(), move})
		if narrows(l.State, move) {
			proposal.Narrowed++
		}
		if canLead {
			leaders[now.Leader]--
			leaders[preferred]++
		}
	}
	for _, id := range slices.Sorted(maps.Keys(l.nodes)) {
		load := metadata.Load{Broker: id, Replicas: l.node(id).replicas, Leaders: l.Load(id).Leaders + leaders[id]}
		proposal.Loads = append(proposal.Loads, load)
	}
}

func narrows(s *metadata.State, move metadata.Move) bool {
	gain := 0
	for ; len(move.Swaps) > 0; move = advanced(move) {
		gain += rackGain(s, move.From, move.Swaps[0])
	}
	return gain < 0
}

// advanced returns what is left of a move after its first swap.
func advanced(move metadata.Move) metadata.Move {
	brokers := slices.Clone(move.From)
	brokers[slices.Index(brokers, move.Swaps[0].Out)] = move.Swaps[0].In
	return metadata.Move{From: brokers, Swaps: move.Swaps[1:], Leader: move.Leader}
}

// Target returns the replicas that a move ends with.
func Target(move metadata.Move) []metadata.BrokerID {
	for len(move.Swaps) > 0 {
		move = advanced(move)
	}
	brokers := slices.Clone(move.From)
	mover.Promote(brokers, move.Leader)
	return brokers
}
