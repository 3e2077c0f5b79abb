//go:build kafka

package kafka

import (
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/controllerd/controllerd/tests/harness"
)

func TestRollingUpgradeOfBrokersUnderLoad(t *testing.T) {
	const level = "kafka_server_metadataloader_currentmetadataversion"
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	brokers := harness.StartBrokers(t, q, harness.BrokerConfig{
		Version: "4.0.2", Count: 2, Properties: harness.Properties{"broker.heartbeat.interval.ms": "500"},
	})
	client, ledger := harness.NewClient(t, brokers), harness.Ledger{Topic: "orders"}
	_, err := kadm.NewClient(client).CreateTopic(harness.Context(t), 4, 2, nil, ledger.Topic)
	harness.Check(t, err)
	stop := ledger.Load(t.Context(), client)
	harness.AwaitMetric(t, q, level, 25)

	newer, err := harness.Kafka("4.4.0")
	harness.Check(t, err)
	upgrade := []string{"--bootstrap-server", brokers[0].Address, "upgrade", "--release-version", "4.4"}
	for i, b := range brokers {
		if i == len(brokers)-1 {
			if out, err := newer.Run(harness.Context(t), "FeatureCommand", upgrade...); err == nil {
				t.Fatalf("the features rose past what broker %d can read:\n%s", b.ID, out)
			}
			harness.AwaitMetric(t, q, level, 25)
		}
		harness.Check(t, b.Stop(harness.Context(t)))
		b.Kafka = newer
		harness.Check(t, brokers.Start(harness.Context(t)))
		b.AwaitPartitions(t, ledger.Topic, inSync)
	}
	harness.Tool(t, "4.4.0", "FeatureCommand", upgrade...)
	harness.AwaitMetric(t, q, level, 33)

	// A restart now takes records of the new versions, with the ELR on.
	harness.Check(t, brokers[0].Stop(harness.Context(t)))
	harness.Check(t, brokers.Start(harness.Context(t)))
	brokers[0].AwaitPartitions(t, ledger.Topic, inSync)
	harness.Check(t, stop())
	described := harness.Tool(t, "4.4.0", "FeatureCommand", "--bootstrap-server", brokers[0].Address, "describe")
	if !regexp.MustCompile(`eligible.leader.replicas.version.*FinalizedVersionLevel: 1\b`).MatchString(described) {
		t.Errorf("the upgrade did not turn the ELR on:\n%s", described)
	}
	ledger.Verify(t, brokers)
	mustBeFaultless(t, brokers)
}
