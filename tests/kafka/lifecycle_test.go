//go:build kafka

package kafka

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/controllerd/controllerd/tests/harness"
)

func TestLifeOfATopicAcrossAFailover(t *testing.T) {
	for _, c := range []struct {
		harness.BrokerConfig
		level float64
	}{
		{harness.BrokerConfig{Version: "4.4.0", Count: 2}, 33},
		{harness.BrokerConfig{Version: "4.0.2", Count: 1, Bootstrap: true}, 25},
		{harness.BrokerConfig{Version: "3.9.2", Count: 1, Bootstrap: true}, 21},
	} {
		t.Run(c.Version, func(t *testing.T) {
			q := harness.StartQuorum(t, harness.QuorumConfig{})
			brokers := harness.StartBrokers(t, q, c.BrokerConfig)
			ctx, client, orders := harness.Context(t), harness.NewClient(t, brokers), harness.Ledger{Topic: "orders"}
			leader := harness.Leader(t, q)
			if level, err := leader.Metric(ctx, "kafka_server_metadataloader_currentmetadataversion"); level != c.level {
				t.Fatalf("the first broker raised metadata.version to %v, want %v (%v)", level, c.level, err)
			}
			_, err := kadm.NewClient(client).CreateTopic(ctx, 4, int16(c.Count), nil, orders.Topic)
			harness.Check(t, err)
			harness.Check(t, orders.Write(ctx, client, 100))

			leader.Kill()
			harness.Check(t, orders.Write(ctx, client, 100))
			// Both of these make the broker ask the new leader for an internal topic.
			transactional := harness.NewClient(t, brokers, kgo.TransactionalID("checkout"))
			harness.Check(t, transactional.BeginTransaction())
			harness.Check(t, orders.Write(ctx, transactional, 100))
			harness.Check(t, transactional.EndTransaction(ctx, kgo.TryCommit))
			orders.Verify(t, brokers, kgo.ConsumerGroup("auditors"))

			_, err = kadm.NewClient(client).DeleteTopic(ctx, orders.Topic)
			harness.Check(t, err)
			harness.AwaitMetric(t, q, "controllerd_deletion_completed_total", 1)
			harness.AwaitGauges(t, q, "0/0/0/0")
			mustBeFaultless(t, brokers)
		})
	}
}

func TestNewBrokerBootsFromASnapshot(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: harness.Properties{"metadata.max.retention.bytes": "4096"}})
	first := harness.StartBrokers(t, q, harness.BrokerConfig{})
	ctx, admin := harness.Context(t), kadm.NewClient(harness.NewClient(t, first))
	for _, name := range harness.Names("early", 40) {
		_, err := admin.CreateTopic(ctx, 1, 1, map[string]*string{"retention.ms": new("1234567")}, name)
		harness.Check(t, err)
	}

	second := harness.StartBrokers(t, q, harness.BrokerConfig{FirstID: 2, Bootstrap: true})
	client, late := harness.NewClient(t, second), harness.Ledger{Topic: "late"}
	_, err := kadm.NewClient(client).CreateTopic(ctx, 2, 2, nil, late.Topic)
	harness.Check(t, err)
	harness.Check(t, late.Write(ctx, client, 10))
	_, err = admin.DeleteTopic(ctx, "early-0")
	harness.Check(t, err)
	harness.Check(t, second[0].Stop(ctx))
	mustBeFaultless(t, second)

	log := filepath.Join(second[0].DataDirs()[0], "__cluster_metadata-0")
	mustDump(t, filepath.Join(log, "*.checkpoint"), "SnapshotHeader", "KRaftVoters", "FEATURE_LEVEL_RECORD", `"name":"early-39"`,
		"CONFIG_RECORD", "SnapshotFooter")
	mustDump(t, filepath.Join(log, "*.log"), `"name":"late"`, "PARTITION_RECORD", "PARTITION_CHANGE_RECORD", "REMOVE_TOPIC_RECORD",
		"BROKER_REGISTRATION_CHANGE_RECORD")
}

// mustDump has Kafka's own tool decode files, and looks for some of what it prints.
func mustDump(t *testing.T, pattern string, wants ...string) {
	t.Helper()
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no file matches %s: %v", pattern, err)
	}
	dump := harness.Tool(t, harness.LatestKafka, "DumpLogSegments", "--cluster-metadata-decoder", "--files", strings.Join(files, ","))
	for _, want := range wants {
		if !strings.Contains(dump, want) {
			t.Errorf("the dump of %s lacks %s", pattern, want)
		}
	}
	// The tool counts from -1, and so reports a gap before any log that follows a snapshot.
	if bad := regexp.MustCompile(`.*(isvalid: false|Error|Exception|invalid bytes| \d+ is followed by).*`).FindAllString(dump,
		-1); bad != nil {
		t.Errorf("the dump of %s has:\n%s", pattern, strings.Join(bad, "\n"))
	}
}

// mustBeFaultless fails if a broker could not apply a record. A running broker
// only logs that, and carries on.
func mustBeFaultless(t *testing.T, brokers harness.Brokers) {
	t.Helper()
	for _, b := range brokers {
		for line := range strings.Lines(b.Log()) {
			if strings.Contains(line, "Encountered") && strings.Contains(line, "fault") {
				t.Errorf("broker %d: %s", b.ID, line)
			}
		}
	}
}
