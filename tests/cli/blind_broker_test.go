package cli

import (
	"fmt"
	"slices"
	"testing"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestABrokerThatStopsFetchingIsSeenAndPassedOver(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	brokers, u := harness.StartSimBrokers(t, q, 2, simbroker.Config{Release: "3.9"}), userOf(t, q.Addresses()...)
	u.await(0, `^Broker lag +at most`, "status")

	blind := brokers[0]
	blind.PauseFetch()
	u.await(0, fmt.Sprintf(`^Broker lag +broker %d last fetched \d+s ago and lacks [1-9]\d* records; check`, blind.ID()), "status")
	metrics, err := q.Nodes[0].Get(t.Context(), "/metrics")
	harness.Check(t, err)
	find(t, metrics, fmt.Sprintf(`controllerd_broker_metadata_lag\{broker="%d"\} ([1-9])`, blind.ID()))
	u.expect(0, "orders", "topics", "create", "orders", "--partitions=4", "--replication-factor=2")
	partitions := askJSON[adminapi.Partitions](u, "topics", "describe", "orders").Items
	if len(partitions) != 4 || slices.ContainsFunc(partitions, func(p adminapi.Partition) bool { return p.Leader != brokers[1].ID() }) {
		t.Errorf("broker %d is blind, and the partitions are %+v", blind.ID(), partitions)
	}

	blind.ResumeFetch()
	u.await(0, `^Broker lag +at most`, "status")
	join(t, q)
	u.await(0, `^3002 +observer +in sync`, "quorum")
	u.expect(0, `Warning: these brokers run Kafka 3.9 or 4.0: 1,2\.`, "quorum", "add", 3002)
}
