//go:build kafka

package kafka

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/tests/harness"
)

func TestTopicPolicyUnderKafkasTools(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: harness.Properties{"topic.policy.name.pattern": `[a-z]+\.[a-z]+`}})
	brokers := harness.StartBrokers(t, q, harness.BrokerConfig{})
	run := func(refusal, tool string, args ...string) {
		t.Helper()
		output, err := brokers[0].Kafka.Run(harness.Context(t), tool, append(args, "--bootstrap-server", brokers[0].Address)...)
		if (err == nil) != (refusal == "") || !strings.Contains(output, refusal) {
			t.Fatalf("%s %v gave %v, want the refusal %q:\n%s", tool, args, err, refusal, output)
		}
	}
	run("", "ConfigCommand", "--alter", "--entity-type", "brokers", "--entity-default",
		"--add-config", "topic.policy.max.partitions=2,topic.policy.configs=[retention.ms<=604800000,cleanup.policy=delete|compact]")
	run("Topic 'Orders' would break topic.policy.name.pattern", "TopicCommand", "--create", "--topic", "Orders")
	run("topic.policy.configs=retention.ms<=604800000", "TopicCommand", "--create", "--topic", "a.b", "--config", "retention.ms=-1")

	// The broker creates topics for a client's Metadata, and for its groups one of three partitions.
	client := harness.NewClient(t, brokers, kgo.AllowAutoTopicCreation(), kgo.ConsumerGroup("g"), kgo.ConsumeTopics("shop.orders"))
	refused := kmsg.MetadataRequest{AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("typo")}}}
	_, err := refused.RequestWith(harness.Context(t), client)
	harness.Check(t, err)
	harness.Check(t, client.ProduceSync(harness.Context(t), &kgo.Record{Topic: "shop.orders"}).FirstErr())
	if fetches := client.PollFetches(harness.Context(t)); fetches.NumRecords() != 1 {
		t.Fatalf("the group read %d records: %v", fetches.NumRecords(), fetches.Err())
	}

	run("topic.policy.max.partitions=2", "TopicCommand", "--alter", "--topic", "shop.orders", "--partitions", "3")
	run("PolicyViolationException", "ConfigCommand", "--alter", "--topic", "shop.orders", "--add-config", "retention.ms=-1")
	harness.Answer(t, "", []string{"topics", "violations", "-b", q.Nodes[0].Address}, 0, "No topic breaks")
}
