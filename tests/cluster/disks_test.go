package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

const (
	topicCount = "kafka_controller_kafkacontroller_globaltopiccount"
	isActive   = "kafka_controller_kafkacontroller_activecontrollercount"
)

func awaitMetric(t *testing.T, n *harness.Node, name string, want float64) {
	t.Helper()
	harness.Eventually(t, func(ctx context.Context) error {
		got, err := n.Metric(ctx, name)
		if err == nil && got != want {
			err = fmt.Errorf("node %d has %s %v, want %v", n.ID, name, got, want)
		}
		return err
	})
}

// A write is on A and B alone. If an empty B could vote for C, it would be lost.
func TestWipedNodeAndStaleNodeElectNobody(t *testing.T) {
	t.Parallel()
	ctx := harness.Context(t)
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: harness.Properties{"raft.heartbeat.timeout.ms": "100"}})
	harness.StartSimBrokers(t, q, 1, simbroker.Config{})
	a, b, c := q.Nodes[0], q.Nodes[1], q.Nodes[2]
	client := q.Client()
	defer client.Close()
	c.Kill()
	if err := harness.CreateTopics(ctx, client, 1, 1, "precious"); !errors.Is(err, kerr.TopicAlreadyExists) { // a retry finds it
		harness.Check(t, err)
	}

	a.Kill()
	harness.Check(t, errors.Join(b.Wipe(), b.Start(ctx), c.Start(ctx)))
	harness.Eventually(t, func(ctx context.Context) error {
		if reason, err := b.Get(ctx, "/readyz"); !strings.Contains(reason, "waiting to join") {
			return fmt.Errorf("the wiped node has not found the stale one: %w", err)
		}
		return nil
	})
	// That is several times what the slowest election takes.
	for until := time.Now().Add(2 * time.Second); time.Now().Before(until); time.Sleep(50 * time.Millisecond) {
		for _, n := range []*harness.Node{b, c} {
			if active, err := n.Metric(ctx, isActive); err != nil || active != 0 {
				t.Fatalf("node %d has %s %v: %v", n.ID, isActive, active, err)
			}
		}
	}

	harness.Check(t, q.Start(ctx))
	for _, n := range q.Nodes {
		awaitMetric(t, n, topicCount, 1)
	}
}

func TestNewQuorumUnderTheOldIDRefusesBrokers(t *testing.T) {
	t.Parallel()
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{})
	brokers := harness.StartSimBrokers(t, q, 2, simbroker.Config{})
	client := q.Client()
	defer client.Close()
	harness.Check(t, harness.CreateTopics(ctx, client, 1, 2, "precious"))
	harness.Check(t, harness.CatchUp(ctx, client, brokers...))
	harness.Check(t, brokers[1].Shutdown(ctx))

	q.Kill()
	before := []simbroker.Status{brokers[0].Status(), brokers[1].Status()}
	for _, n := range q.Nodes {
		harness.Check(t, n.Wipe())
	}
	harness.Check(t, errors.Join(q.Start(ctx), brokers[1].Start())) // one broker has run on, and one starts
	harness.Check(t, brokers.Await(ctx, func(s simbroker.Status) bool { return errors.Is(s.FetchErr, kerr.InconsistentClusterID) }))

	leader := harness.Leader(t, q)
	awaitMetric(t, leader, "controllerd_refused_brokers", 2)
	for _, want := range []string{"refusing a broker from another history", "never wrote", "controllerd restore"} {
		if !strings.Contains(leader.Log(), want) {
			t.Errorf("the leader's log lacks %q", want)
		}
	}
	awaitMetric(t, leader, "kafka_controller_kafkacontroller_activebrokercount", 0)
	for i, b := range brokers {
		if _, kept := b.Topic("precious"); !kept || b.Status().LeaderEpoch != before[i].LeaderEpoch {
			t.Errorf("broker %d has taken something from the new quorum: it was %+v, and is %+v", b.ID(), before[i], b.Status())
		}
	}
}

// TestDiskThatReallyFills needs an empty file system of 100 to 500 MiB, which it fills.
func TestDiskThatReallyFills(t *testing.T) {
	small := os.Getenv("CONTROLLERD_SMALL_DISK")
	if small == "" {
		t.Skip("CONTROLLERD_SMALL_DISK does not name a small file system")
	}
	ctx, q := harness.Context(t), harness.PrepareQuorum(t, harness.QuorumConfig{})
	dir, err := os.MkdirTemp(small, "")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, os.RemoveAll(dir)) })
	n := q.Nodes[0]
	defer n.Kill()
	n.Properties["log.dirs"] = filepath.Join(dir, "data")
	harness.Check(t, q.Start(ctx))
	harness.StartSimBrokers(t, q, 1, simbroker.Config{Light: true})
	client := q.Client()
	defer client.Close()

	ballast := filepath.Join(dir, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 500<<20), 0o600); err == nil {
		t.Fatalf("%s is not small", small)
	}
	created := 0
	for ; n.Running(); created++ {
		if err := harness.CreateTopics(ctx, client, 1000, 1, fmt.Sprint("topic-", created)); !errors.Is(err, kerr.TopicAlreadyExists) {
			harness.Check(t, err)
		}
	}
	if last := n.LogTail(1); !strings.Contains(last, "no space left on device") {
		t.Errorf("the node's last words are %q", last)
	}
	harness.Check(t, errors.Join(os.Remove(ballast), q.Start(ctx)))
	awaitMetric(t, n, topicCount, float64(created))
}
