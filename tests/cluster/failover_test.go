package cluster

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestQuorumsOutliveAMinority(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3, 5} {
		t.Run(fmt.Sprint(size, " voters"), func(t *testing.T) {
			ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{Size: size})
			brokers := harness.StartSimBrokers(t, q, 1, simbroker.Config{})
			client := q.Client()
			defer client.Close()
			harness.Check(t, harness.CreateTopics(ctx, client, 1, 1, "before"))
			for range size / 2 {
				harness.Leader(t, q).Kill()
			}
			harness.Check(t, harness.CreateTopics(ctx, client, 1, 1, "after"))
			harness.AwaitMetric(t, q, "kafka_controller_kafkacontroller_globaltopiccount", 2)
			harness.Check(t, harness.CatchUp(ctx, client, brokers...))
		})
	}
}

func TestSIGTERMHandsOverFirst(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	leader := harness.Leader(t, q)
	harness.Check(t, leader.Stop(t.Context()))
	if !strings.Contains(leader.Log(), "handing") {
		t.Errorf("the leader stopped without handing over:\n%s", leader.Log())
	}
	harness.Leader(t, q)
}

// A topic this large takes some thirty Raft entries.
func TestLeaderKilledInALargeOperation(t *testing.T) {
	t.Parallel()
	const partitions, entries = 400_000, "controllerd_raft_entries_total"
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{
		Properties: harness.Properties{"metadata.max.idle.interval.ms": "0"},
	})
	brokers := harness.StartSimBrokers(t, q, 3, simbroker.Config{Light: true})
	admin := q.Client()
	defer admin.Close()

	// The kill races with the last entry. If it loses, the topic must be whole.
	for attempt, interrupted := 0, false; !interrupted; attempt++ {
		leader := harness.Leader(t, q)
		before, err := leader.Metric(ctx, entries)
		harness.Check(t, err)
		conn, err := client.Dialer{}.Connect(ctx, leader.Address)
		harness.Check(t, err)
		name := fmt.Sprint("large-", attempt)
		go func() { _ = harness.CreateTopics(ctx, conn, partitions, 3, name) }() // its leader dies
		for stored := before; stored < before+3; {
			stored, err = leader.Metric(ctx, entries)
			harness.Check(t, err)
		}
		leader.Kill()
		harness.Check(t, q.Start(ctx))

		err = harness.DeleteTopics(ctx, admin, "nothing") // commits, so the count below is the latest
		if !errors.Is(err, kerr.UnknownTopicOrPartition) {
			t.Fatal(err)
		}
		count, err := harness.Leader(t, q).Metric(ctx, "kafka_controller_kafkacontroller_globalpartitioncount")
		harness.Check(t, err)
		interrupted = count == 0
		if !interrupted {
			if count != partitions {
				t.Fatalf("%v of the %d partitions exist", count, partitions)
			}
			harness.Check(t, harness.DeleteTopics(ctx, admin, name))
		}
	}
	harness.Check(t, harness.CreateTopics(ctx, admin, 1, 3, "small"))
	harness.AwaitMetric(t, q, "kafka_controller_kafkacontroller_globalpartitioncount", 1)
	harness.Check(t, harness.CatchUp(ctx, admin, brokers...))
}

func TestSilentBrokerIsFencedAndReturns(t *testing.T) {
	t.Parallel()
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{
		Properties: harness.Properties{"broker.session.timeout.ms": "3000", "broker.crash.detection.enable": "false"},
	})
	brokers := harness.StartSimBrokers(t, q, 3, simbroker.Config{RejoinISR: true})
	client := q.Client()
	defer client.Close()
	harness.Check(t, harness.CreateTopics(ctx, client, 30, 3, "orders"))
	awaitISRs := func(size int) {
		t.Helper()
		harness.Eventually(t, func(context.Context) error {
			topic, _ := brokers[0].Topic("orders")
			for _, p := range topic.Partitions {
				if len(p.ISR) != size || p.Leader < 1 || p.Leader > int32(size) {
					return fmt.Errorf("partition %d has the leader %d and the ISR %v", p.PartitionID, p.Leader, p.ISR)
				}
			}
			if len(topic.Partitions) != 30 {
				return errors.New("the broker has not seen the topic")
			}
			return nil
		})
	}
	harness.AwaitMetric(t, q, `controllerd_replicas{state="OnlineReplica"}`, 90)

	brokers[2].Kill()
	harness.Leader(t, q).Kill() // its successor never hears from the broker
	awaitISRs(2)
	harness.AwaitMetric(t, q, `controllerd_replicas{state="OfflineReplica"}`, 30)
	harness.AwaitMetric(t, q, "kafka_controller_kafkacontroller_fencedbrokercount", 1)

	harness.Check(t, brokers.Start(ctx))
	awaitISRs(3)
	harness.AwaitMetric(t, q, `controllerd_replicas{state="OnlineReplica"}`, 90)
}
