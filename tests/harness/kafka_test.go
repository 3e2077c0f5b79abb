//go:build kafka

package harness

import (
	"strings"
	"testing"
)

func TestStockBrokerOnKRaft(t *testing.T) {
	const oldest = "3.9.2"
	q := StartQuorum(t, QuorumConfig{KRaft: oldest, Size: 1})
	broker := StartBrokers(t, q, BrokerConfig{})[0]
	got := Tool(t, oldest, "ClusterTool", "cluster-id", "--bootstrap-server", broker.Address)
	if !strings.Contains(got, q.ClusterID.String()) {
		t.Errorf("the tool printed %q", got)
	}
	Check(t, broker.Stop(t.Context()))
	Check(t, q.Stop(t.Context()))
}
