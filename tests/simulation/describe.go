package simulation

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

func codeName(code int16) string {
	if code == 0 {
		return "ok"
	}
	return kerr.TypedErrorForCode(code).Message
}

// describe gives a line for a record that is about to be applied, or nothing
// for one that changes nothing.
func (a *audit) describe(record kraft.Record) string {
	switch r := record.(type) {
	case *kraft.NoOp, *kraft.LeaderChange:
		return ""
	case *kraft.FeatureLevel:
		return fmt.Sprintf("FeatureLevel %s=%d", r.Name, r.Level)
	case *kraft.Config:
		return fmt.Sprintf("Config %q %s=%s", r.ResourceName, r.Name, *cmp.Or(r.Value, new("null")))
	case *kraft.Topic:
		return "Topic " + r.Name
	case *kraft.RemoveTopic:
		return "RemoveTopic " + a.truth.TopicsByID[r.TopicID].Name
	case *kraft.Partition:
		return fmt.Sprintf("Partition %s %s", a.name(metadata.PartitionID{Topic: r.TopicID, Index: r.PartitionID}), describePartition(r))
	case *kraft.PartitionChange:
		return "PartitionChange " + a.name(metadata.PartitionID{Topic: r.TopicID, Index: r.PartitionID}) + describeChange(r)
	case *kraft.RegisterBroker:
		return fmt.Sprintf("RegisterBroker %d", r.BrokerID)
	case *kraft.UnregisterBroker:
		return fmt.Sprintf("UnregisterBroker %d", r.BrokerID)
	case *kraft.BrokerRegistrationChange:
		return fmt.Sprintf("BrokerChange %d", r.BrokerID) +
			when(r.Fenced == kraft.Fence, " fenced") + when(r.Fenced == kraft.Unfence, " unfenced") +
			when(r.InControlledShutdown != 0, " shutting-down") + when(len(r.LogDirs) > 0, fmt.Sprintf(" dirs=%d", len(r.LogDirs))) +
			when(r.CordonedLogDirs != nil, fmt.Sprintf(" cordoned=%d", len(r.CordonedLogDirs)))
	}
	return record.Type().String()
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func describeLists(stated func([]int32) bool, lists ...[]int32) string {
	var out strings.Builder
	for i, name := range []string{"replicas", "isr", "elr", "last", "adding", "removing"} {
		if stated(lists[i]) {
			fmt.Fprintf(&out, " %s=%v", name, lists[i])
		}
	}
	return out.String()
}

func describePartition(p *kraft.Partition) string {
	return fmt.Sprintf("leader=%d epochs=%d/%d", p.Leader, p.LeaderEpoch, p.PartitionEpoch) +
		describeLists(func(ids []int32) bool { return len(ids) > 0 },
			p.Replicas, p.ISR, p.ELR, p.LastKnownELR, p.AddingReplicas, p.RemovingReplicas) +
		when(p.LeaderRecoveryState == kraft.Recovering, " recovering")
}

func describeChange(c *kraft.PartitionChange) string {
	return when(c.Leader != kraft.NoLeaderChange, fmt.Sprintf(" leader=%d", c.Leader)) +
		describeLists(func(ids []int32) bool { return ids != nil },
			c.Replicas, c.ISR, c.ELR, c.LastKnownELR, c.AddingReplicas, c.RemovingReplicas) +
		when(c.Directories != nil && c.Replicas == nil, " dirs") +
		when(c.LeaderRecoveryState == kraft.Recovering, " recovering") + when(c.LeaderRecoveryState == kraft.Recovered, " recovered")
}
