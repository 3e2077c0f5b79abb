package statemachine

import (
	"slices"
	"strings"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Election says how far an edit may go to find a leader.
type Election uint8

const (
	// AsConfigured keeps a leader that can serve, and otherwise elects one,
	// uncleanly only if the topic's configuration allows that.
	AsConfigured Election = iota
	// Preferred hands over to the first replica if it is in sync.
	Preferred
	// Unclean takes any replica that can serve if no safe one does.
	Unclean
	// onlyClean is AsConfigured for an edit that is no reason to lose messages.
	onlyClean
)

// Elect chooses the kind of election that Commit holds.
func (e *Edit) Elect(kind Election) { e.election = kind }

func (e *Edit) elect() {
	to := &e.change.To
	leader, unclean := e.candidate()
	switch {
	case leader == nil:
		to.Leader = metadata.NoLeader
		e.rememberLastLeader()
		return
	case unclean:
		e.clear(metadata.InISR | metadata.InELR)
		to.Recovering = true // KIP-704
		e.noteUnclean(leader.Broker)
	}
	to.Leader = leader.Broker
	if !leader.Is(metadata.InISR) {
		leader.Set(metadata.InISR, true)
		leader.Set(metadata.InELR, false)
		if e.minISR() == 1 {
			e.clear(metadata.InELR) // alone, it can commit what the others lack
		}
	}
	e.clear(metadata.LastLeader)
}

func (e *Edit) noteUnclean(leader metadata.BrokerID) {
	e.change.Unclean = true
	e.machine.log.Warn("unclean election: committed messages may be lost",
		"topic", e.topic.Name, "partition", e.change.ID.Index, "leader", leader)
}

// candidate returns the replica that should lead, or nil.
func (e *Edit) candidate() (leader *metadata.Replica, unclean bool) {
	if e.topic.Suspended() {
		return nil, false
	}
	to := e.change.To
	safe := metadata.InISR
	if to.Count(metadata.InISR) == 0 {
		safe = metadata.InELR
	}
	qualifies := func(r *metadata.Replica) bool { return r != nil && r.Is(safe) && e.draft.CanServe(*r) }

	if first := &to.Replicas[0]; e.election == Preferred && qualifies(first) && !blind(e.draft, first.Broker) {
		return first, false
	}
	if current := to.Replica(to.Leader); qualifies(current) {
		return current, false
	}
	leader = e.firstServing(func(r metadata.Replica) bool { return r.Is(safe) })
	if leader != nil {
		return leader, false
	}
	if to.Count(metadata.InISR|metadata.InELR) == 0 {
		leader = e.firstServing(func(r metadata.Replica) bool { return r.Is(metadata.LastLeader) })
	}
	if leader == nil && (e.election == Unclean || e.election == AsConfigured && e.UncleanAllowed()) {
		leader = e.firstServing(func(metadata.Replica) bool { return true })
	}
	return leader, true
}

// firstServing takes a blind broker only if no other will do.
func (e *Edit) firstServing(wanted func(metadata.Replica) bool) (fallback *metadata.Replica) {
	for i, r := range e.change.To.Replicas {
		switch {
		case !wanted(r) || !e.draft.CanServe(r):
		case !blind(e.draft, r.Broker):
			return &e.change.To.Replicas[i]
		case fallback == nil:
			fallback = &e.change.To.Replicas[i]
		}
	}
	return fallback
}

func blind(d *metadata.Draft, broker metadata.BrokerID) bool { return slices.Contains(d.Blind, broker) }

// trackELR keeps the replicas that leave a too small ISR eligible to lead. A
// leader commits nothing while its ISR is below the minimum, so they cannot
// fall behind (KIP-966).
func (e *Edit) trackELR() {
	to := e.change.To
	if inSync := to.Count(metadata.InISR); !e.draft.ELREnabled() || inSync == len(to.Replicas) || inSync >= e.minISR() {
		e.clear(metadata.InELR)
		return
	}
	for i := range to.Replicas {
		r := &to.Replicas[i]
		before := e.from.Replica(r.Broker)
		complete := before != nil && before.Is(metadata.InISR|metadata.InELR) && r.Broker != e.forfeits
		r.Set(metadata.InELR, complete && !r.Is(metadata.InISR))
	}
}

// rememberLastLeader marks the best of the unclean candidates when the ISR
// becomes empty. If a cancelled reassignment has dropped that one, an eligible
// replica takes its place, or none would be left once the ELR has forfeited.
func (e *Edit) rememberLastLeader() {
	to := e.change.To
	if to.Count(metadata.InISR) > 0 {
		return
	}
	for _, before := range e.from.Replicas {
		if r := to.Replica(before.Broker); r != nil && before.Is(metadata.InISR) &&
			(before.Broker == e.from.Leader || e.from.Leader == metadata.NoLeader) {
			e.clear(metadata.LastLeader)
			r.Set(metadata.LastLeader, true)
		}
	}
	eligible := slices.IndexFunc(to.Replicas, func(r metadata.Replica) bool { return r.Is(metadata.InELR) })
	if eligible >= 0 && to.Count(metadata.LastLeader) == 0 {
		to.Replicas[eligible].Set(metadata.LastLeader, true)
	}
}

func (e *Edit) clear(role metadata.Role) {
	for i := range e.change.To.Replicas {
		e.change.To.Replicas[i].Set(role, false)
	}
}

// minISR is the minimum that the partition's leader enforces.
func (e *Edit) minISR() int {
	return e.change.To.MinISR(e.topic.Config.MinISR(e.machine.DefaultMinISR(&e.draft.State)))
}

// DefaultMinISR returns the min.insync.replicas of the topics that set none.
func (m *Machine) DefaultMinISR(s *metadata.State) int {
	return s.DefaultMinISR(m.defaults.NodeID, m.defaults.MinISR)
}

// UncleanAllowed reports whether the topic's configuration allows an election
// that may lose messages.
func (e *Edit) UncleanAllowed() bool {
	if value, ok := e.setting("unclean.leader.election.enable"); ok {
		return strings.EqualFold(value, "true")
	}
	return e.machine.defaults.UncleanElection
}

// setting looks up a key that has the same name on topics and on brokers.
func (e *Edit) setting(key string) (string, bool) {
	value, ok := e.topic.Config.Get(key)
	if !ok {
		value, ok = e.draft.Config(e.machine.self).Get(key)
	}
	if !ok {
		value, ok = e.draft.Config(metadata.ClusterDefault).Get(key)
	}
	return strings.TrimSpace(value), ok
}
