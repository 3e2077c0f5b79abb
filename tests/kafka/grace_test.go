//go:build kafka

package kafka

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/tests/harness"
)

// graceful is two stock brokers on a controller that gives every deleted topic a grace.
type graceful struct {
	trio
	version string
}

func TestGrace(t *testing.T) {
	for _, version := range []string{harness.LatestKafka, "3.9.2"} {
		t.Run(version, func(t *testing.T) {
			q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: harness.Properties{
				"delete.topic.grace.ms": "3600000", "broker.session.timeout.ms": "5000",
			}})
			c := graceful{trio{q, harness.StartBrokers(t, q, harness.BrokerConfig{Version: version, Count: 2, Properties: harness.Properties{
				"broker.heartbeat.interval.ms": "300", "auto.create.topics.enable": "true",
				"offsets.topic.num.partitions": "1", "transaction.state.log.num.partitions": "1",
			}})}, version}
			stories := []func(*testing.T){c.roll, c.transactionEnds, c.transactionOutlasts, c.resetTool, c.export}
			if version == harness.LatestKafka {
				stories = slices.Insert(stories, 0, c.freedAfterCrash)
				stories = slices.Insert(stories, 2, c.strayAfterCrash)
			}
			for _, tell := range stories {
				began := time.Now()
				tell(t)
				t.Log("the story took", time.Since(began))
			}
		})
	}
}

func (c graceful) run(t *testing.T, exit int, phrase string, args ...string) string {
	t.Helper()
	return harness.Answer(t, "yes\n", append(args, "-b", c.quorum.Nodes[0].Address), exit, phrase)
}

// fill creates a topic on both brokers, and writes to it.
func (c graceful) fill(t *testing.T, name string) *harness.Ledger {
	ledger := c.create(t, name, []int32{1, 2}, []int32{2, 1})
	harness.Check(t, ledger.Write(harness.Context(t), harness.NewClient(t, c.brokers), 100))
	return ledger
}

func (c graceful) delete(t *testing.T, name string) {
	harness.Check(t, harness.DeleteTopics(harness.Context(t), harness.NewClient(t, c.brokers), name))
}

func (c graceful) awaitOffline(t *testing.T, name string) {
	for _, b := range c.brokers {
		b.AwaitPartitions(t, name, func(p partition) bool { return p.Leader == -1 })
	}
}

func (c graceful) roll(t *testing.T) {
	ledger, ctx, client := c.fill(t, "orders"), harness.Context(t), harness.NewClient(t, c.brokers)
	reader := harness.NewClient(t, c.brokers, kgo.ConsumerGroup("readers"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit())
	for read := 0; read < 100 && ctx.Err() == nil; {
		read += reader.PollFetches(ctx).NumRecords()
	}
	harness.Check(t, reader.CommitUncommittedOffsets(ctx))
	reader.Close()
	c.delete(t, "orders")
	c.awaitOffline(t, "orders")

	// A client that would create the topic finds the old one.
	ask := kmsg.MetadataRequest{AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: &ledger.Topic}}}
	seen, err := ask.RequestWith(ctx, client)
	harness.Check(t, err)
	if p := seen.Topics[0].Partitions; len(p) != 2 || p[0].ErrorCode != kerr.LeaderNotAvailable.Code {
		t.Fatalf("a client sees %+v", seen.Topics[0])
	}
	for _, b := range c.brokers {
		harness.Check(t, b.Stop(harness.Context(t)))
		harness.Check(t, c.brokers.Start(harness.Context(t)))
	}
	c.quorum.Kill()
	harness.Check(t, c.quorum.Start(harness.Context(t)))
	harness.AwaitGauges(t, c.quorum, "0/0/1/4")
	c.brokers[0].AwaitPartitions(t, "orders", func(p partition) bool { return p.Leader == -1 && len(p.ISR) == 2 })

	c.run(t, 0, "Undeleted orders.", "topics", "undelete", "orders")
	harness.Check(t, ledger.Write(harness.Context(t), client, 10))
	ledger.Verify(t, c.brokers)
	mustHaveKept(t, client, "orders", "readers", 100)
}

// mustHaveKept checks a topic's own config, and the sum of a group's offsets on it.
func mustHaveKept(t *testing.T, client *kgo.Client, topic, group string, read int64) {
	t.Helper()
	describe := kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic, ConfigNames: []string{"min.insync.replicas"}},
	}}
	configs, err := describe.RequestWith(harness.Context(t), client)
	harness.Check(t, err)
	if own := configs.Resources[0].Configs; len(own) != 1 || own[0].Source != kmsg.ConfigSourceDynamicTopicConfig {
		t.Errorf("the topic has the configs %+v", own)
	}
	offsets, err := (&kmsg.OffsetFetchRequest{Group: group}).RequestWith(harness.Context(t), client)
	harness.Check(t, err)
	for _, committed := range offsets.Topics {
		for _, p := range committed.Partitions {
			read -= p.Offset
		}
	}
	if read != 0 {
		t.Errorf("the group has the offsets %+v", offsets.Topics)
	}
}

// begin leaves a transaction open on a new topic, and deletes that.
func (c graceful) begin(t *testing.T, name string) (*harness.Ledger, *kgo.Client) {
	ledger, producer := c.create(t, name, []int32{1, 2}), harness.NewClient(t, c.brokers, kgo.TransactionalID(name))
	harness.Check(t, producer.BeginTransaction())
	harness.Check(t, ledger.Write(harness.Context(t), producer, 10))
	c.delete(t, name)
	return ledger, producer
}

func (c graceful) transactionEnds(t *testing.T) {
	ledger, producer := c.begin(t, "payments")
	time.Sleep(time.Second) // many looks at the brokers
	c.run(t, 0, "open transactions, then a grace of 1h0m0s", "deletions", "payments")
	harness.Check(t, producer.EndTransaction(harness.Context(t), kgo.TryCommit))
	c.awaitOffline(t, "payments")
	c.run(t, 0, "Undeleted payments.", "topics", "undelete", "payments")
	ledger.Verify(t, c.brokers)
}

func (c graceful) transactionOutlasts(t *testing.T) {
	wait := kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker,
		Configs:      []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "delete.topic.transaction.wait.ms", Value: new("0")}},
	}}}
	altered, err := wait.RequestWith(harness.Context(t), harness.NewClient(t, c.brokers))
	harness.Check(t, err)
	harness.Check(t, kerr.ErrorForCode(altered.Resources[0].ErrorCode))
	ledger, producer := c.begin(t, "refunds")
	c.awaitOffline(t, "refunds")
	harness.Check(t, producer.EndTransaction(harness.Context(t), kgo.TryCommit))
	if c.version != harness.LatestKafka { // its coordinator keeps the marker until there is a leader
		c.run(t, 0, "Undeleted refunds.", "topics", "undelete", "refunds")
		ledger.Verify(t, c.brokers)
		return
	}
	harness.Eventually(t, func(ctx context.Context) error {
		resp, err := (&kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{"refunds"}}).RequestWith(ctx, producer)
		if err == nil && resp.TransactionStates[0].State != "CompleteCommit" {
			err = fmt.Errorf("the transaction is in state %s", resp.TransactionStates[0].State)
		}
		return err
	})
	told := c.run(t, 1, "hangs on partition 0, so read_committed consumers stop at offset 0", "topics", "undelete", "refunds")
	abort := strings.Fields(regexp.MustCompile(`abort --topic .*`).FindString(told))
	harness.Tool(t, c.version, "TransactionsCommand", append([]string{"--bootstrap-server", c.brokers[0].Address}, abort...)...)
	later := &harness.Ledger{Topic: "refunds"}
	harness.Check(t, later.Write(harness.Context(t), harness.NewClient(t, c.brokers), 10))
	later.Verify(t, c.brokers)
}

// resetTool shows that Kafka Streams' tool succeeds, and that its topics keep their names until they are purged.
func (c graceful) resetTool(t *testing.T) {
	const changelog = "counter-counts-changelog"
	c.fill(t, changelog)
	out := harness.Tool(t, c.version, "StreamsResetter", "--bootstrap-server", c.brokers[0].Address, "--application-id", "counter")
	if !strings.Contains(out, "Done.") {
		t.Fatalf("the tool said:\n%s", out)
	}
	c.awaitOffline(t, changelog)
	c.run(t, 1, "keeps its name until its grace ends", "topics", "create", changelog)
	c.run(t, 0, "Purged", "topics", "purge", changelog)
	c.run(t, 0, "nothing is left", "deletions", "--wait", changelog)
	c.run(t, 0, "Created", "topics", "create", changelog)
}

func (c graceful) export(t *testing.T) {
	ledger, exported := c.fill(t, "invoices"), filepath.Join(t.TempDir(), "export")
	c.delete(t, "invoices")
	c.awaitOffline(t, "invoices")
	c.run(t, 0, "The queued deletion of invoices is dropped, and the topic stays.", "export", exported)
	harness.Check(t, c.quorum.Stop(harness.Context(t)))
	kraft := c.quorum.PrepareSuccessor(t, c.version)
	kraft.Nodes[0].Properties["log.dirs"] = filepath.Join(exported, fmt.Sprint("controller-", kraft.Nodes[0].ID))
	harness.Check(t, kraft.Start(harness.Context(t)))
	harness.Check(t, ledger.Write(harness.Context(t), harness.NewClient(t, c.brokers), 10))
	ledger.Verify(t, c.brokers)
	mustBeFaultless(t, c.brokers)
}

// removeDuringCrash removes a topic while broker 2 is silent and not yet fenced, and starts that broker again.
func (c graceful) removeDuringCrash(t *testing.T, name string) (logs string) {
	c.fill(t, name)
	c.delete(t, name)
	c.awaitOffline(t, name)
	silent := c.brokers[1]
	harness.Check(t, silent.Freeze())
	time.Sleep(time.Second) // its last Fetch is answered
	c.run(t, 0, "Purged", "topics", "purge", name)
	harness.AwaitGauges(t, c.quorum, "0/0/1/2")
	silent.Kill()
	harness.Check(t, c.brokers.Start(harness.Context(t)))
	return silent.DataDirs()[0]
}

func (c graceful) freedAfterCrash(t *testing.T) {
	kept := c.fill(t, "kept")
	logs := c.removeDuringCrash(t, "freed")
	c.run(t, 0, "nothing is left", "deletions", "--wait", "freed")
	c.run(t, 0, "No log has been set aside.", "strays", logs)
	c.brokers[1].AwaitPartitions(t, "kept", inSync)
	kept.Verify(t, c.brokers)
}

// strayAfterCrash comes after the broker has become a replica of the groups' offsets.
func (c graceful) strayAfterCrash(t *testing.T) {
	logs := c.removeDuringCrash(t, "stuck")
	c.run(t, 1, "Broker 2 may have kept 2 replicas of stuck.", "deletions", "--wait", "stuck")
	c.run(t, 0, "in 2 logs of deleted topics", "strays", logs)
	c.run(t, 0, "removed", "strays", "--remove", logs)
	c.run(t, 0, "No log has been set aside.", "strays", logs)
	c.run(t, 0, "nothing is left", "deletions", "--wait", "stuck")
	c.brokers[1].AwaitPartitions(t, "orders", inSync)
}
