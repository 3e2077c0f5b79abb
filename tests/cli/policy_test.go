package cli

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestTopicPolicy(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: harness.Properties{"topic.policy.max.partitions": "4"}})
	harness.StartSimBrokers(t, q, 3, simbroker.Config{RejoinISR: true})
	u, client := userOf(t, q.Addresses()...), q.Client()
	defer client.Close()
	u.expect(1, `would break topic.policy.max.partitions=4 \(it has 5 partitions\)`, "topics", "create", "wide", "--partitions=5")
	u.expect(0, "Created", "topics", "create", "old", "--partitions=3", "--replication-factor=1")
	u.expect(0, "No topic breaks", "topics", "violations")

	req := kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker,
		Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "topic.policy.min.replication.factor", Value: new("2")}},
	}}}
	resp, err := req.RequestWith(harness.Context(t), client)
	harness.Check(t, err)
	harness.Check(t, kerr.ErrorForCode(resp.Resources[0].ErrorCode))
	harness.Leader(t, q).Kill()
	u.await(1, `^old +User:ANONYMOUS +topic.policy.min.replication.factor=2 +its replication factor is 1`, "topics", "violations")
	u.expect(1, "min.replication.factor=2", "topics", "create", "new", "--replication-factor=1")
	u.expect(0, "Created", "topics", "create", "new", "--partitions=3", "--replication-factor=2")

	// A drain moves what is older than the policy too, and takes no replica away.
	u.expect(0, "", "brokers", "drain", 3, "--yes", "--wait")
	if got := askJSON[adminapi.Brokers](u, "brokers").Items; got[0].Replicas+got[1].Replicas != 9 || got[2].Replicas != 0 {
		t.Errorf("after the drain, the brokers have %s", u.loads())
	}
}
