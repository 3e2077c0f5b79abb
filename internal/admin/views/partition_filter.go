package views

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

var conditions = []adminapi.Condition{
	adminapi.Offline, adminapi.UnderMinISR, adminapi.UnderReplicated, adminapi.OfflineReplica, adminapi.Imbalanced, adminapi.Protected,
}

// The ranks of urgency of a partition. A topic has that of its most urgent one.
const (
	rankOffline = iota
	rankUnderMinISR
	rankUnderReplicated
	rankHealthy
)

// partitionFilter selects and ranks the partitions of one state.
type partitionFilter struct {
	adminapi.PartitionFilter
	state         *metadata.State
	defaultMinISR int
	guards        deletion.Guards
}

func (r *Reader) partitionFilter(s *metadata.State, asked adminapi.PartitionFilter) partitionFilter {
	return partitionFilter{asked, s, r.Rules.Machine.DefaultMinISR(s), r.Rules.Deletion.Guards}
}

func (f partitionFilter) check() error {
	if f.With != "" && !slices.Contains(conditions, f.With) {
		return request.Refuse(kerr.InvalidRequest, "There is no condition %.40q. There are %s.", f.With, conditions)
	}
	return nil
}

// ranks says which ranks may have a partition that passes.
func (f partitionFilter) ranks() []bool {
	s := f.state
	last := slices.Index(conditions[:rankHealthy], f.With) // the first conditions are in the order of their ranks
	if last < 0 {
		last = rankHealthy
	}
	return []bool{s.Counts.OfflinePartitions > 0, s.UnderMinISR(f.defaultMinISR) > 0, s.UnderReplicated() > 0, true}[:last+1]
}

// excludes reports whether it is known without a look at its partitions that none of a topic's pass.
func (f partitionFilter) excludes(t *metadata.Topic) bool {
	switch f.With {
	case "", adminapi.OfflineReplica:
		return false
	case adminapi.Protected:
		return f.guards.Protection(f.state, t) == ""
	default:
		return t.Suspended()
	}
}

func (f partitionFilter) passes(p metadata.Partition, minISR int) bool {
	if f.Leader != nil && int32(p.Leader) != *f.Leader || f.Broker != nil && p.Replica(metadata.BrokerID(*f.Broker)) == nil {
		return false
	}
	switch f.With {
	case adminapi.Offline:
		return p.Leader == metadata.NoLeader
	case adminapi.UnderMinISR:
		return p.UnderMinISR(minISR)
	case adminapi.UnderReplicated:
		return p.UnderReplicated()
	case adminapi.OfflineReplica:
		return slices.ContainsFunc(p.Replicas, func(r metadata.Replica) bool { return r.State == metadata.ReplicaOffline })
	case adminapi.Imbalanced:
		return p.Leader != p.Replicas[0].Broker
	default:
		return true
	}
}

func rankOf(t *metadata.Topic, p metadata.Partition, minISR int) int {
	switch {
	case t.Suspended():
		return rankHealthy
	case p.Leader == metadata.NoLeader:
		return rankOffline
	case p.UnderMinISR(minISR):
		return rankUnderMinISR
	case p.UnderReplicated():
		return rankUnderReplicated
	}
	return rankHealthy
}

// judge returns a topic's rank, and whether it has a partition that passes.
func (f partitionFilter) judge(t *metadata.Topic) (rank int, passes bool) {
	minISR := t.Config.MinISR(f.defaultMinISR)
	rank, passes = rankHealthy, f.PartitionFilter == adminapi.PartitionFilter{}
	for _, p := range t.Partitions() {
		rank, passes = min(rank, rankOf(t, p, minISR)), passes || f.passes(p, minISR)
	}
	return rank, passes
}
