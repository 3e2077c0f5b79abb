//go:build kafka

package simbroker_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/tests/harness"
)

// cluster is simulated brokers under real KRaft, which is their judge.
type cluster struct {
	quorum   *harness.Quorum
	client   *client.Quorum
	fleet    simbroker.Fleet
	activity simbroker.Activity
}

func TestUnderKRaft(t *testing.T) {
	c := &cluster{quorum: harness.StartQuorum(t, harness.QuorumConfig{KRaft: harness.LatestKafka, Properties: harness.Properties{
		// A broker that has fetched nothing is offered a snapshot as soon as there is one.
		"metadata.log.max.record.bytes.between.snapshots": "1000",
		// KRaft keeps even a cleanly stopped broker's id for this long.
		"broker.session.timeout.ms": "6000",
	}})}
	c.client = c.quorum.Client()
	defer c.client.Close()
	c.fleet = harness.StartSimBrokers(t, c.quorum, 3, simbroker.Config{
		Listen: "127.0.0.1:0", RejoinISR: true, Activity: &c.activity,
	}, "a", "b")
	harness.Check(t, harness.CreateTopics(harness.Context(t), c.client, 3, 3, "orders"))
	harness.Check(t, harness.CatchUp(harness.Context(t), c.client, c.fleet...))

	t.Run("kafka-topics", c.testTool)
	t.Run("activity", c.testActivity)
	t.Run("restart", c.testRestart)
	t.Run("pauses and failover", c.testPauses)
	t.Run("snapshot", c.testSnapshot)
}

func (c *cluster) testTool(t *testing.T) {
	topics := func(args ...string) string {
		return harness.Tool(t, harness.LatestKafka, "TopicCommand", append(args, "--bootstrap-server", c.fleet[0].Address())...)
	}
	topics("--create", "--topic", "made", "--replica-assignment", "2:3", "--config", "retention.ms=5000")
	harness.Check(t, harness.CatchUp(harness.Context(t), c.client, c.fleet...))
	if got := topics("--describe", "--topic", "made"); !strings.Contains(got, "Leader: 2\tReplicas: 2,3\tIsr: 2,3") ||
		!strings.Contains(got, "retention.ms=5000") {
		t.Errorf("described as:\n%s", got)
	}
	topics("--delete", "--topic", "made")
	harness.Check(t, harness.CatchUp(harness.Context(t), c.client, c.fleet...))
	if got := topics("--list"); got != "orders\n" {
		t.Errorf("listed as:\n%s", got)
	}
}

func (c *cluster) testActivity(t *testing.T) {
	client, err := kgo.NewClient(kgo.SeedBrokers(c.fleet.Addresses()...))
	harness.Check(t, err)
	defer client.Close()
	ctx, admin := harness.Context(t), kadm.NewClient(client)
	c.activity.Write("orders", 1, 7, time.UnixMilli(1234))
	reader := simbroker.Group{
		Assigned: map[string][]int32{"orders": {1}}, Committed: map[simbroker.TopicPartition]int64{{Topic: "orders", Partition: 1}: 5},
	}
	c.activity.SetGroup("old", reader)
	reader.ConsumerProtocol = true
	c.activity.SetGroup("new", reader)

	if groups, err := admin.ListGroups(ctx); err != nil || !slices.Equal(groups.Groups(), []string{"new", "old"}) {
		t.Errorf("groups: %v, %v", groups, err)
	}
	if lags, err := admin.Lag(ctx, "old"); err != nil || lags["old"].Lag.Total() != 2 || len(lags["old"].Members) != 1 {
		t.Errorf("lag: %+v, %v", lags, err)
	}
	if groups, err := admin.DescribeConsumerGroups(ctx, "new"); err != nil || !groups.AssignedPartitions().Lookup("orders", 1) {
		t.Errorf("consumer group: %+v, %v", groups, err)
	}
	if newest, err := admin.ListMaxTimestampOffsets(ctx, "orders"); err != nil || newest["orders"][1].Timestamp != 1234 {
		t.Errorf("newest: %+v, %v", newest, err)
	}
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: "orders"}).FirstErr(); !errors.Is(err, kerr.InvalidRecord) {
		t.Errorf("produce: %v", err)
	}
}

func (c *cluster) awaitISRs(t *testing.T, size int) {
	harness.Eventually(t, func(context.Context) error {
		topic, _ := c.fleet[0].Topic("orders")
		if slices.ContainsFunc(topic.Partitions, func(p kraft.Partition) bool { return len(p.ISR) != size }) {
			return fmt.Errorf("want ISRs of %d: %+v", size, topic)
		}
		return nil
	})
}

// KRaft accepts the way back into the ISR only if the implied epochs are right.
func (c *cluster) testRestart(t *testing.T) {
	harness.Check(t, c.fleet[2].Shutdown(harness.Context(t)))
	c.awaitISRs(t, 2)
	harness.Check(t, c.fleet.Start(harness.Context(t)))
	c.awaitISRs(t, 3)
}

func (c *cluster) testPauses(t *testing.T) {
	ctx := harness.Context(t)
	c.fleet[1].PauseAcks()
	c.fleet[2].PauseFetch()
	old := harness.Leader(t, c.quorum)
	old.Kill()
	if err := harness.CreateTopics(ctx, c.client, 1, 1, "later"); err != nil {
		t.Fatal(err)
	}
	harness.Check(t, harness.CatchUp(ctx, c.client, c.fleet[:2]...))
	offset := c.fleet[0].Status().Applied
	acknowledged := func(s simbroker.Status) bool { return s.Acknowledged >= offset }
	harness.Check(t, c.fleet[0].Await(ctx, acknowledged))
	harness.Check(t, c.fleet.Await(ctx, func(s simbroker.Status) bool { return s.HeartbeatErr == nil }))
	if _, knows := c.fleet[2].Topic("later"); knows || acknowledged(c.fleet[1].Status()) {
		t.Errorf("paused brokers went on: %+v, %+v", c.fleet[1].Status(), c.fleet[2].Status())
	}
	c.fleet[1].ResumeAcks()
	c.fleet[2].ResumeFetch()
	harness.Check(t, c.fleet.Await(ctx, acknowledged))
}

// KRaft's snapshot states the epochs that the first broker had to work out.
func (c *cluster) testSnapshot(t *testing.T) {
	for id, light := range map[int32]bool{8: false, 9: true} {
		late := harness.StartSimBrokers(t, c.quorum, 1, simbroker.Config{ID: id, Light: light, Bootstrap: c.quorum.Addresses()})[0]
		got, _ := late.Topic("orders")
		want, _ := c.fleet[0].Topic("orders")
		if late.Status().Snapshots != 1 || !light && !reflect.DeepEqual(got, want) {
			t.Errorf("status %+v\ngot  %+v\nwant %+v", late.Status(), got, want)
		}
		harness.Check(t, late.Shutdown(harness.Context(t)))
	}
}

func TestRegistersAsAStockBrokerDoes(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{KRaft: "3.9.2", Size: 1})
	for i, version := range harness.KafkaVersions() {
		id := int32(2*i + 1)
		stock := harness.StartBrokers(t, q, harness.BrokerConfig{Version: version, FirstID: id})
		simulated := harness.StartSimBrokers(t, q, 1, simbroker.Config{ID: id + 1, Release: version})[0]
		stock.Kill()
		simulated.View(func(image *simbroker.Image) {
			features := func(id int32) []kraft.Feature {
				return slices.SortedFunc(slices.Values(image.Brokers[id].Features), func(a, b kraft.Feature) int {
					return strings.Compare(a.Name, b.Name)
				})
			}
			if got, want := features(id+1), features(id); !slices.Equal(got, want) {
				t.Errorf("%s:\ngot  %v\nwant %v", version, got, want)
			}
		})
	}
}
