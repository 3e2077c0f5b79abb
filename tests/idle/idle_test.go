package idle

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

const prefix = "inactive.topics."

func quick(settings ...string) harness.Properties {
	properties := harness.Properties{prefix + "check.interval.ms": "100", prefix + "max.inactive.ms": "500"}
	for pair := range slices.Chunk(settings, 2) {
		properties[prefix+pair[0]] = pair[1]
	}
	return properties
}

// awaitStates waits until a node reports topics, each followed by its state
// or its reason.
func awaitStates(t *testing.T, n *harness.Node, states ...string) {
	t.Helper()
	harness.Eventually(t, func(ctx context.Context) error {
		body, err := n.Get(ctx, "/v1/topics/inactive")
		var report inactivity.Report
		if err != nil || json.Unmarshal([]byte(body), &report) != nil {
			return fmt.Errorf("no report: %s: %w", body, err)
		}
		for want := range slices.Chunk(states, 2) {
			got := inactivity.TopicReport{State: "deleted"}
			if i := slices.IndexFunc(report.Topics, func(t inactivity.TopicReport) bool { return t.Name == want[0] }); i >= 0 {
				got = report.Topics[i]
			}
			if got.State != want[1] && got.Reason != want[1] {
				return fmt.Errorf("%s is not %s: %s", want[0], want[1], body)
			}
		}
		return nil
	})
}

// alter sets a config of a topic, or with no name a cluster default.
func alter(t *testing.T, to kmsg.Requestor, topic, key, value string) error {
	resource := kmsg.IncrementalAlterConfigsRequestResource{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: key, Value: &value}},
	}
	if topic == "" {
		resource.ResourceType = kmsg.ConfigResourceTypeBroker
	}
	req := kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{resource}}
	resp, err := req.RequestWith(harness.Context(t), to)
	harness.Check(t, err)
	return kerr.ErrorForCode(resp.Resources[0].ErrorCode)
}

func placement(b *simbroker.Broker, topic string) (replicas [][]int32) {
	b.View(func(image *simbroker.Image) {
		if t := image.Topics[topic]; t != nil {
			for _, p := range t.Partitions {
				replicas = append(replicas, p.Replicas)
			}
		}
	})
	return replicas
}

func awaitPlacement(t *testing.T, b *simbroker.Broker, topic string, holds func(replicas [][]int32) bool) {
	t.Helper()
	harness.Eventually(t, func(context.Context) error {
		if replicas := placement(b, topic); replicas == nil || !holds(replicas) {
			return fmt.Errorf("%s is on %v", topic, replicas)
		}
		return nil
	})
}

func command(t *testing.T, q *harness.Quorum, args ...string) (string, error) {
	binary, err := harness.Binary()
	harness.Check(t, err)
	output, err := exec.CommandContext(harness.Context(t), binary,
		append(args, "--bootstrap-controller", q.Nodes[0].Address)...).CombinedOutput()
	return string(output), err
}

func simulate(t *testing.T, q *harness.Quorum, count int) (simbroker.Fleet, *simbroker.Activity) {
	activity := new(simbroker.Activity)
	return harness.StartSimBrokers(t, q, count, simbroker.Config{Listen: "127.0.0.1:0", Activity: activity, RejoinISR: true}), activity
}

func TestClosingAcrossAFailover(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: quick("close.enable", "true", "close.brokers", "3,4")})
	brokers, activity := simulate(t, q, 4)
	client := q.Client()
	defer client.Close()
	activity.SetGroup("g", simbroker.Group{ConsumerProtocol: true, Assigned: map[string][]int32{"read": {0}, "t": {0}}})
	harness.Check(t, harness.CreateTopics(harness.Context(t), client, 4, 2, "t", "read"))
	awaitPlacement(t, brokers[0], "t", func(replicas [][]int32) bool {
		return len(replicas) == 4 && slices.Max(slices.Concat(replicas...)) == 2
	})
	home := fmt.Sprint(placement(brokers[0], "t"))

	activity.SetGroup("g", simbroker.Group{Assigned: map[string][]int32{"read": {0}}})
	leader := harness.Leader(t, q)
	awaitStates(t, leader, "t", "closed", "read", "active")
	awaitPlacement(t, brokers[0], "t", func(replicas [][]int32) bool { return slices.Min(slices.Concat(replicas...)) == 3 })
	series, err := leader.Metrics(t.Context())
	harness.Check(t, err)
	if series[`controllerd_topic_partitions{topic="t"}`] != 0 || series[`controllerd_topic_partitions{topic="read"}`] != 4 {
		t.Error("the per-topic metrics do not show just the open topic")
	}

	harness.Check(t, alter(t, client, "t", prefix+"max.inactive.ms", "3600000"))
	leader.Kill()
	activity.Write("t", 3, 1, time.Unix(0, 0))
	awaitPlacement(t, brokers[0], "t", func(replicas [][]int32) bool { return fmt.Sprint(replicas) == home })
	harness.AwaitMetric(t, q, `controllerd_inactive_actions_total{action="reopen"}`, 1)
}

func TestDeletingWaitsForEveryBroker(t *testing.T) {
	t.Parallel()
	properties := quick().With(harness.Properties{"broker.crash.detection.enable": "false"}) // it must stay unfenced for a while
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: properties})
	brokers, activity := simulate(t, q, 3)
	node, client := q.Nodes[0], q.Client()
	defer client.Close()
	activity.Write("full", 1, 1, time.Now())
	activity.SetGroup("g", simbroker.Group{Committed: map[simbroker.TopicPartition]int64{{Topic: "read"}: 0}})
	harness.Check(t, harness.CreateTopics(harness.Context(t), client, 3, 2, "empty", "full", "read", "opted"))
	harness.Check(t, alter(t, client, "opted", prefix+"exempt", "true"))
	awaitStates(t, node, "empty", "inactive", "full", "inactive", "read", "active", "opted", "exempt")
	harness.Answer(t, "", []string{"topics", "idle", "-b", node.Address}, 0, "User:ANONYMOUS", "2 topics, 6 partitions, 12 replicas and 200B.")

	brokers[2].Kill()
	awaitStates(t, node, "empty", "unknown")
	harness.Check(t, alter(t, client, "", prefix+"delete.enable", "true"))
	if alter(t, client, "", prefix+"close.enable", "true") == nil {
		t.Error("both actions were turned on")
	}
	const requests = "controllerd_inactive_requests_total"
	before, err := node.Metric(t.Context(), requests)
	harness.Check(t, err)
	harness.Eventually(t, func(ctx context.Context) error {
		if now, _ := node.Metric(ctx, requests); now < before+300 { // some twenty sweeps
			return fmt.Errorf("only %v requests", now-before)
		}
		return nil
	})
	awaitStates(t, node, "empty", "unknown")

	harness.Check(t, brokers.Start(harness.Context(t)))
	awaitStates(t, node, "empty", "deleted", "full", "retained", "read", "active", "opted", "exempt")
	harness.AwaitGauges(t, q, "0/0/0/0")
}

func TestWithNoActionAFollowerReportsAndCommandsWork(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: quick("close.brokers", "2")})
	simulate(t, q, 2)
	client, leader := q.Client(), harness.Leader(t, q)
	defer client.Close()
	harness.Check(t, harness.CreateTopics(harness.Context(t), client, 2, 1, "t"))
	harness.AwaitMetric(t, q, "controllerd_inactive_requests_total", 0)
	follower := q.Nodes[slices.IndexFunc(q.Nodes, func(n *harness.Node) bool { return n != leader })]
	awaitStates(t, follower, "t", "inactive")
	for _, query := range []string{"limit=-1", "limit=x", "state=asleep"} {
		if _, err := follower.Get(t.Context(), "/v1/topics/inactive?"+query); err == nil {
			t.Errorf("%s was accepted", query)
		}
	}
	for _, step := range [][]string{
		{"neither closing nor deleting is on", "inactive", "idle"},
		{"t is closing", "closed", "close", "t"},
		{"does not exist", "closed", "close", "missing"},
		{"t is reopening", "inactive", "reopen", "t"},
	} {
		if output, err := command(t, q, append([]string{"topics"}, step[2:]...)...); !strings.Contains(output, step[0]) ||
			(err != nil) != (step[0] == "does not exist") {
			t.Fatalf("topics %v: %v: %s", step[2:], err, output)
		}
		awaitStates(t, follower, "t", step[1])
	}
}

func TestBothActionsFailStartUp(t *testing.T) {
	t.Parallel()
	q := harness.PrepareQuorum(t, harness.QuorumConfig{Size: 1, Properties: quick("close.enable", "true", "delete.enable", "true")})
	if err := q.Start(harness.Context(t)); err == nil ||
		!strings.Contains(q.Nodes[0].Log(), prefix+"close.enable and "+prefix+"delete.enable") {
		t.Fatalf("start-up gave %v: %s", err, q.Nodes[0].Log())
	}
}
