package metadata

import "slices"

// Counts are totals that applying records keeps up to date, so that reading
// one costs the same in a cluster of any size.
type Counts struct {
	Topics, Partitions int
	OfflinePartitions  int // with no leader; neither this nor the next counts a suspended topic
	Imbalanced         int // not led by their first replica
	Reassignments      int
	// Replicas counts by state, those of removed topics included.
	Replicas [ReplicaNonExistent]int

	// A queued topic is live, and waits for its reassignments or its grace to end.
	QueuedTopics, QueuedReplicas int
	DueTopics                    int // queued, with neither a reassignment nor a grace
	GraceTopics                  int
	// A removed topic waits for its brokers. It is blocked if any of its
	// replicas is ineligible for deletion.
	RemovedTopics, BlockedTopics int

	Totals
}

// Totals count events since the cluster was created.
type Totals struct {
	UncleanElections   int64
	DeletionsCompleted int64
	// ReplicasLeftBehind are deleted replicas whose files a broker may have
	// set aside instead of deleting them.
	ReplicasLeftBehind int64
}

// Load is what one broker holds of the live topics.
type Load struct {
	Broker            BrokerID
	Leaders, Replicas int
}

// searchLoads is searchBrokers for the loads.
func (s *State) searchLoads(id BrokerID) (int, bool) {
	if len(s.loads) > 0 {
		if i := uint(id - s.loads[0].Broker); i < uint(len(s.loads)) && s.loads[i].Broker == id {
			return int(i), true
		}
	}
	low, high := 0, len(s.loads)
	for low < high {
		if middle := (low + high) / 2; s.loads[middle].Broker < id {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(s.loads) && s.loads[low].Broker == id
}

// Load returns what a broker holds, whether it is registered or not.
func (s *State) Load(id BrokerID) Load {
	if i, ok := s.searchLoads(id); ok {
		return s.loads[i]
	}
	return Load{Broker: id}
}

func (s *State) ownLoad(id BrokerID) *Load {
	if s.loadsOwner != s.editor {
		s.loads, s.loadsOwner = slices.Clone(s.loads), s.editor
	}
	i, ok := s.searchLoads(id)
	if !ok {
		s.loads = slices.Insert(s.loads, i, Load{Broker: id})
	}
	return &s.loads[i]
}

// countPartition adds a partition to every total, or with sign -1 takes it away.
func (s *State) countPartition(t *Topic, p Partition, sign int) {
	c := &s.Counts
	c.Partitions += sign
	t.replicas += int32(sign * len(p.Replicas))
	if p.Leader == NoLeader && !t.Suspended() {
		c.OfflinePartitions += sign
	}
	if p.Leader != p.Replicas[0].Broker && !t.Suspended() {
		c.Imbalanced += sign
	}
	ofAny, ofAll := Role(0), InISR
	for _, r := range p.Replicas {
		s.countReplicas(t, r.State, sign)
		ofAny, ofAll = ofAny|r.Roles, ofAll&r.Roles
	}
	if ofAny&(Adding|Removing) != 0 {
		c.Reassignments += sign
		t.moving += int32(sign)
	}
	if ofAll != InISR {
		s.shortfalls.count(t, p, sign)
	}
}

// countLoad does the same for the brokers' loads, which most changes leave alone.
func (s *State) countLoad(p Partition, sign int) {
	for _, r := range p.Replicas {
		load := s.ownLoad(r.Broker)
		load.Replicas += sign
		if r.Broker == p.Leader {
			load.Leaders += sign
		}
	}
}

// moveLoad accounts for a change to a partition.
func (s *State) moveLoad(from, to Partition) {
	switch {
	case !from.SameBrokers(to):
		s.countLoad(from, -1)
		s.countLoad(to, +1)
	case from.Leader != to.Leader:
		s.countLeader(from.Leader, -1)
		s.countLeader(to.Leader, +1)
	}
}

func (s *State) countLeader(id BrokerID, sign int) {
	if id != NoLeader {
		s.ownLoad(id).Leaders += sign
	}
}

func (s *State) countReplicas(t *Topic, state ReplicaState, n int) {
	s.Counts.Replicas[state] += n
	if state == ReplicaNew {
		t.fresh += int32(n)
	}
}

func (c *Counts) countQueued(t *Topic, sign int) {
	c.QueuedTopics += sign
	c.QueuedReplicas += sign * t.Replicas()
	if t.Grace != nil {
		c.GraceTopics += sign
	} else if !t.Reassigning() {
		c.DueTopics += sign
	}
}

func (c *Counts) countDeletion(d *Deletion, sign int) {
	c.RemovedTopics += sign
	if d.Has(ReplicaDeletionIneligible) {
		c.BlockedTopics += sign
	}
	for _, replicas := range d.Remaining {
		if replicas.State != ReplicaNonExistent {
			c.Replicas[replicas.State] += sign * len(replicas.Partitions)
		}
	}
}
