//go:build kafka

package kafka

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/tests/harness"
)

const defaultISRInterval = 5 * time.Second

// trio is three stock brokers on a quorum with default settings. Each story
// leaves all three running.
type trio struct {
	quorum  *harness.Quorum
	brokers harness.Brokers
}

func TestLifeOfReplicas(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	c := trio{q, harness.StartBrokers(t, q, harness.BrokerConfig{Count: 3, Properties: harness.Properties{
		"replica.lag.time.max.ms": "2000", "broker.heartbeat.interval.ms": "500", "file.delete.delay.ms": "100",
		"log.segment.delete.delay.ms": "100",
		"log.initial.task.delay.ms":   "100",
	}})}
	for _, story := range []struct {
		name string
		tell func(*testing.T)
	}{
		{"rolling restart", c.rollingRestart},
		{"frozen follower", c.frozenFollower},
		{"reassignment and election tools", c.tools},
		{"broker down during a delete", c.downDuringDelete},
		{"last in-sync replica loses its tail", c.lostTail},
	} {
		if !t.Run(story.name, story.tell) {
			return
		}
	}
	mustBeFaultless(t, c.brokers)
	harness.AwaitMetric(t, q, "controllerd_replica_invalid_transitions_total", 0)
}

type partition = kmsg.MetadataResponseTopicPartition

func inSync(p partition) bool { return len(p.ISR) == len(p.Replicas) && p.Leader >= 0 }

// create makes a topic with min.insync.replicas 2, and a partition on each list of brokers.
func (c trio) create(t *testing.T, name string, partitions ...[]int32) *harness.Ledger {
	t.Helper()
	topic := kmsg.CreateTopicsRequestTopic{
		Topic: name, NumPartitions: -1, ReplicationFactor: -1,
		Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("2")}},
	}
	for i, replicas := range partitions {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment,
			kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(i), Replicas: replicas})
	}
	req := kmsg.CreateTopicsRequest{TimeoutMillis: 60_000, Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	resp, err := req.RequestWith(harness.Context(t), harness.NewClient(t, c.brokers))
	harness.Check(t, err)
	harness.Check(t, kerr.ErrorForCode(resp.Topics[0].ErrorCode))
	return &harness.Ledger{Topic: name}
}

func (c trio) rollingRestart(t *testing.T) {
	ledger := c.create(t, "rolling", []int32{1, 2, 3}, []int32{2, 3, 1}, []int32{3, 1, 2}, []int32{1, 3, 2}, []int32{2, 1, 3},
		[]int32{3, 2, 1})
	client := harness.NewClient(t, c.brokers)
	harness.Check(t, ledger.Write(harness.Context(t), client, 12))
	ledger.LongestWait() // that of a cold start
	stop := ledger.Load(t.Context(), client)
	for _, b := range c.brokers {
		harness.Check(t, b.Stop(harness.Context(t)))
		harness.Check(t, c.brokers.Start(harness.Context(t)))
		b.AwaitPartitions(t, ledger.Topic, inSync)
	}
	harness.Check(t, stop())
	longest := ledger.LongestWait()
	t.Logf("the longest write took %v", longest)
	if longest >= defaultISRInterval {
		t.Error("a write waited for the ISR interval")
	}
	ledger.Verify(t, c.brokers)
}

func (c trio) frozenFollower(t *testing.T) {
	ledger := c.create(t, "frozen", []int32{1, 2, 3})
	ctx, client, follower := harness.Context(t), harness.NewClient(t, c.brokers[:2]), c.brokers[2]
	harness.Check(t, ledger.Write(ctx, client, 10))
	changes, err := harness.Leader(t, c.quorum).Metric(ctx, "controllerd_isr_changes_total")
	harness.Check(t, err)

	harness.Check(t, follower.Freeze())
	harness.Check(t, ledger.Write(ctx, client, 10)) // possible only once the follower is out
	c.brokers[1].AwaitPartitions(t, ledger.Topic, func(p partition) bool { return !slices.Contains(p.ISR, follower.ID) })
	harness.Check(t, follower.Thaw())
	c.brokers[1].AwaitPartitions(t, ledger.Topic, inSync)
	harness.Check(t, ledger.Write(ctx, client, 10))
	ledger.Verify(t, c.brokers)
	if after, err := harness.Leader(t, c.quorum).Metric(ctx, "controllerd_isr_changes_total"); after < changes+2 {
		t.Errorf("ISR changes went from %v to %v, want a shrink and an expansion (%v)", changes, after, err)
	}
}

func (c trio) tools(t *testing.T) {
	ledger := c.create(t, "moving", []int32{1, 2})
	harness.Check(t, ledger.Write(harness.Context(t), harness.NewClient(t, c.brokers), 100))
	plan, server := filepath.Join(t.TempDir(), "plan.json"), c.brokers[0].Address
	harness.Check(t, os.WriteFile(plan, []byte(`{"version":1,"partitions":[{"topic":"moving","partition":0,"replicas":[3,2]}]}`), 0o600))
	reassign := func(action string) string {
		return harness.Tool(t, harness.LatestKafka, "ReassignPartitionsCommand", "--bootstrap-server", server, "--reassignment-json-file", plan,
			action)
	}
	reassign("--execute")
	c.brokers[0].AwaitPartitions(t, ledger.Topic, func(p partition) bool {
		return inSync(p) && slices.Equal(p.Replicas, []int32{3, 2}) && p.Leader == 3
	})
	if out := reassign("--verify"); !strings.Contains(out, "is completed") {
		t.Errorf("the tool does not find the reassignment complete:\n%s", out)
	}
	ledger.Verify(t, c.brokers)

	// The rolling restart has left these partitions away from their first replicas.
	out := harness.Tool(t, harness.LatestKafka, "LeaderElectionCommand", "--bootstrap-server", server, "--election-type", "preferred",
		"--all-topic-partitions")
	if !strings.Contains(out, "Successfully completed leader election") {
		t.Errorf("the tool elected no leader:\n%s", out)
	}
	c.brokers[0].AwaitPartitions(t, "rolling", func(p partition) bool { return p.Leader == p.Replicas[0] })
}

func (c trio) downDuringDelete(t *testing.T) {
	doomed, kept := c.create(t, "doomed", []int32{1, 2, 3}, []int32{3, 2, 1}), c.create(t, "kept", []int32{3, 1, 2})
	ctx, client, absent := harness.Context(t), harness.NewClient(t, c.brokers[:2]), c.brokers[2]
	harness.Check(t, doomed.Write(ctx, client, 100))
	harness.Check(t, kept.Write(ctx, client, 100))
	dirs := func() []string {
		found, _ := filepath.Glob(filepath.Join(absent.DataDirs()[0], "doomed-*")) // the pattern is well formed
		return found
	}
	harness.Check(t, absent.Stop(ctx))
	harness.Check(t, harness.DeleteTopics(ctx, client, doomed.Topic))
	harness.AwaitGauges(t, c.quorum, "0/0/1/2")
	if len(dirs()) != 2 {
		t.Fatalf("the stopped broker has %v", dirs())
	}

	leader := harness.Leader(t, c.quorum)
	leader.Kill()
	harness.Check(t, c.quorum.Start(ctx))
	harness.Check(t, c.brokers.Start(ctx))
	harness.AwaitGauges(t, c.quorum, "0/0/0/0")
	harness.Eventually(t, func(context.Context) error {
		if left := dirs(); len(left) > 0 {
			return fmt.Errorf("the broker still has %v", left)
		}
		return nil
	})
	harness.AwaitMetric(t, c.quorum, "controllerd_deletion_replicas_left_behind_total", 0)
	absent.AwaitPartitions(t, kept.Topic, inSync)
	kept.Verify(t, c.brokers)
}

func (c trio) lostTail(t *testing.T) {
	ledger := c.create(t, "tail", []int32{1, 2})
	last, eligible, witness := c.brokers[0], c.brokers[1], c.brokers[2]
	harness.Check(t, ledger.Write(harness.Context(t), harness.NewClient(t, c.brokers), 500))
	harness.Check(t, eligible.Stop(harness.Context(t)))
	last.Kill()
	harness.Check(t, os.Truncate(filepath.Join(last.DataDirs()[0], "tail-0", "00000000000000000000.log"), 0))

	harness.Check(t, harness.Brokers{last, witness}.Start(harness.Context(t)))
	witness.AwaitPartitions(t, ledger.Topic, func(p partition) bool { return p.Leader == -1 })

	harness.Check(t, c.brokers.Start(harness.Context(t)))
	witness.AwaitPartitions(t, ledger.Topic, func(p partition) bool { return inSync(p) && p.Leader == eligible.ID })
	ledger.Verify(t, c.brokers)
}
