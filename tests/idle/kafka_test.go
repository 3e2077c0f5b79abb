//go:build kafka

package idle

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/tests/harness"
)

// Broker 1 serves, and broker 2 is set aside.
func TestStockBrokers(t *testing.T) {
	properties := quick("check.interval.ms", "300", "max.inactive.ms", "2000", "close.brokers", "2")
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: properties})
	brokers := harness.StartBrokers(t, q, harness.BrokerConfig{
		Count: 2,
		Properties: harness.Properties{
			"offsets.topic.replication.factor": "1", "share.coordinator.state.topic.replication.factor": "1",
			"log.retention.check.interval.ms": "500", "log.initial.task.delay.ms": "0",
		},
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

	harness.Check(t, harness.CreateTopics(harness.Context(t), admin, 1, 1, "quiet", "member", "committed", "next", "shared"))
	for _, topic := range []string{"quiet", "member", "committed", "next"} {
		write(topic)
	}
	read(kgo.ConsumeTopics("member"), kgo.ConsumerGroup("stays"), kgo.DisableAutoCommit())
	left := read(kgo.ConsumeTopics("committed"), kgo.ConsumerGroup("leaves"))
	harness.Check(t, left.CommitUncommittedOffsets(harness.Context(t)))
	left.LeaveGroup()
	read(kgo.ConsumeTopics("next"), kgo.ConsumerGroup("next"), kgo.DisableAutoCommit(), kgo.ServerSideBalancer())
	connect(kgo.ConsumeTopics("shared"), kgo.ShareGroup("shared"))
	subscribed := []string{
		"member", `group "stays" subscribes to it`, "committed", `group "leaves" subscribes to it`,
		"next", `group "next" subscribes to it`, "shared", `group "shared" subscribes to it`,
	}
	awaitStates(t, node, subscribed...)
	listed, err := new(kmsg.ListGroupsRequest).RequestWith(harness.Context(t), producer)
	harness.Check(t, err)
	types := map[string]bool{}
	for _, group := range listed.Groups {
		types[group.GroupType] = true
	}
	if len(types) != 3 {
		t.Fatalf("the groups are of the types %v, want classic, consumer and share", types)
	}

	harness.Check(t, alter(t, producer, "", prefix+"close.enable", "true")) // through a broker, as kafka-configs does
	awaitStates(t, node, append(subscribed, "quiet", "closed")...)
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
	harness.Check(t, harness.CreateTopics(harness.Context(t), admin, 1, 1, "empty", "full", "expired"))
	write("full")
	write("expired")
	harness.Check(t, alter(t, admin, "expired", "retention.ms", "1"))
	harness.Check(t, alter(t, producer, "", prefix+"delete.enable", "true"))
	awaitStates(t, node, append(subscribed, "empty", "deleted", "expired", "deleted", "full", "retained", "stopped", "unknown")...)
}

func TestASweepLogsInAndNeedsItsACLs(t *testing.T) {
	const login = "org.apache.kafka.common.security.plain.PlainLoginModule required "
	guard := harness.Properties{"authorizer.class.name": acl.StandardAuthorizer, "super.users": "User:ANONYMOUS"}
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: guard.With(quick(
		"delete.enable", "true", "client.security.protocol", "SASL_PLAINTEXT", "client.sasl.mechanism", "PLAIN",
		"client.sasl.jaas.config", login+`username="sweep" password="secret";`,
	))})
	secured, err := harness.FreeAddress()
	harness.Check(t, err)
	brokers := harness.PrepareBrokers(t, q, harness.BrokerConfig{Properties: guard.With(harness.Properties{
		"listener.security.protocol.map":                      "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_PLAINTEXT:SASL_PLAINTEXT",
		"sasl.enabled.mechanisms":                             "PLAIN",
		"listener.name.sasl_plaintext.plain.sasl.jaas.config": login + `user_sweep="secret";`,
	})})
	brokers[0].Properties["listeners"] += ",SASL_PLAINTEXT://" + secured
	harness.Check(t, brokers.Start(harness.Context(t)))
	admin := q.Client()
	defer admin.Close()
	harness.Check(t, harness.CreateTopics(harness.Context(t), admin, 1, 1, "t"))

	for _, kind := range []kmsg.ACLResourceType{kmsg.ACLResourceTypeGroup, kmsg.ACLResourceTypeTopic} {
		reason := "broker 1: ACLs do not let User:sweep from 127.0.0.1 describe every %s, so some could be hidden"
		awaitStates(t, q.Nodes[0], "t", fmt.Sprintf(reason, strings.ToLower(kind.String())))
		req := kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
			ResourceType: kind, ResourceName: "*", ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:sweep", Host: "*", Operation: kmsg.ACLOperationDescribe, PermissionType: kmsg.ACLPermissionTypeAllow,
		}}}
		resp, err := req.RequestWith(harness.Context(t), admin)
		harness.Check(t, err)
		harness.Check(t, kerr.ErrorForCode(resp.Results[0].ErrorCode))
	}
	awaitStates(t, q.Nodes[0], "t", "deleted")
}
