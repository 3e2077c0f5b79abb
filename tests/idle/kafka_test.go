//go:build kafka

package idle

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/tests/harness"
)

// Broker 1 serves, and broker 2 is set aside.
func TestStockBrokers(t *testing.T) {
	properties := quick("check.interval.ms", "300", "max.inactive.ms", "2000", "close.brokers", "2")
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: properties})
	brokers := harness.StartBrokers(t, q, harness.BrokerConfig{
		Version: cmp.Or(os.Getenv("CONTROLLERD_KAFKA_VERSION"), harness.LatestKafka), Count: 2,
		Properties: harness.Properties{"offsets.topic.replication.factor": "1", "log.segment.delete.delay.ms": "0"},
	})
	node, admin := q.Nodes[0], q.Client()
	defer admin.Close()
	connect := func(options ...kgo.Opt) *kgo.Client {
		client, err := kgo.NewClient(append(options, kgo.SeedBrokers(brokers[0].Address))...)
		harness.Check(t, err)
		t.Cleanup(client.Close)
		return client
	}
	producer := connect()
	write := func(topic string) {
		harness.Check(t, producer.ProduceSync(harness.Context(t), &kgo.Record{Topic: topic, Value: []byte("hello")}).FirstErr())
	}
	read := func(options ...kgo.Opt) *kgo.Client {
		client := connect(options...)
		if records := client.PollFetches(harness.Context(t)).Records(); len(records) == 0 || string(records[0].Value) != "hello" {
			t.Fatalf("read %v", records)
		}
		return client
	}
	awaitHolder := func(holder, other *harness.Broker) {
		harness.Eventually(t, func(context.Context) error {
			_, here := os.Stat(filepath.Join(holder.DataDirs()[0], "quiet-0"))
			if _, there := os.Stat(filepath.Join(other.DataDirs()[0], "quiet-0")); here != nil || there == nil {
				return fmt.Errorf("the log is not on broker %d alone", holder.ID)
			}
			return nil
		})
	}

	harness.Check(t, harness.CreateTopics(harness.Context(t), admin, 1, 1, "quiet", "member", "committed"))
	for _, topic := range []string{"quiet", "member", "committed"} {
		write(topic)
	}
	read(kgo.ConsumeTopics("member"), kgo.ConsumerGroup("stays"), kgo.DisableAutoCommit())
	left := read(kgo.ConsumeTopics("committed"), kgo.ConsumerGroup("leaves"))
	harness.Check(t, left.CommitUncommittedOffsets(harness.Context(t)))
	left.LeaveGroup()

	harness.Check(t, alter(t, producer, "", prefix+"close.enable", "true")) // through a broker, as kafka-configs does
	awaitStates(t, node, "quiet", "closed", "member", "active", "committed", "active")
	awaitHolder(brokers[1], brokers[0])
	read(kgo.ConsumeTopics("quiet")).Close() // it finds the topic listed
	harness.Check(t, alter(t, producer, "quiet", prefix+"max.inactive.ms", "3600000"))
	write("quiet")
	awaitHolder(brokers[0], brokers[1])

	harness.Check(t, alter(t, producer, "", prefix+"close.enable", "false"))
	req := kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{
		Topic: "stopped", NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{2}}},
	}}}
	resp, err := req.RequestWith(harness.Context(t), admin)
	harness.Check(t, err)
	harness.Check(t, kerr.ErrorForCode(resp.Topics[0].ErrorCode))
	awaitStates(t, node, "stopped", "inactive")
	harness.Check(t, brokers[1].Stop(harness.Context(t)))
	harness.Check(t, harness.CreateTopics(harness.Context(t), admin, 1, 1, "empty", "full"))
	write("full")
	harness.Check(t, alter(t, producer, "", prefix+"delete.enable", "true"))
	awaitStates(t, node, "empty", "deleted", "full", "retained", "stopped", "unknown", "member", "active", "committed", "active")
}
