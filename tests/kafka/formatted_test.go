//go:build kafka

package kafka

import (
	"testing"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

// Like Kafka's shipped file, the settings here name no voter and no cluster.
func TestDirectoryFormattedByKafkaIsHonoured(t *testing.T) {
	q := harness.PrepareQuorum(t, harness.QuorumConfig{Size: 1})
	n := q.Nodes[0]
	delete(n.Properties, "controller.quorum.voters")
	delete(n.Properties, "cluster.id")
	n.Properties = n.Properties.With(q.Voters.Bootstrap())

	kafka, err := harness.Kafka(harness.LatestKafka)
	harness.Check(t, err)
	formatter := kafka.NewNode(t.TempDir(), q.ClusterID, n.Properties)
	formatter.FormatArgs = []string{"--standalone", "--release-version", "4.0"}
	harness.Check(t, formatter.Format(harness.Context(t)))

	harness.Check(t, q.Start(harness.Context(t)))
	harness.StartSimBrokers(t, q, 1, simbroker.Config{}) // of 4.4.0, and of the formatted cluster id
	harness.AwaitMetric(t, q, "kafka_controller_kafkacontroller_activebrokercount", 1)
	harness.AwaitMetric(t, q, "kafka_server_metadataloader_currentmetadataversion", 25)
}
