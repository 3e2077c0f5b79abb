//go:build kafka

package cli

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/tests/harness"
)

// throttles returns the throttle settings that a broker sees, on itself and on a topic.
func throttles(ctx context.Context, client *kgo.Client, broker int32, topic string) (settings []string, _ error) {
	req := kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
		{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: fmt.Sprint(broker)},
		{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic},
	}}
	resp, err := req.RequestWith(ctx, client.Broker(int(broker)))
	if err != nil {
		return nil, err
	}
	for _, resource := range resp.Resources {
		if err := kerr.ErrorForCode(resource.ErrorCode); err != nil {
			return nil, err
		}
		for _, c := range resource.Configs {
			if strings.Contains(c.Name, "throttled") && c.Source != kmsg.ConfigSourceDefaultConfig {
				settings = append(settings, c.Name)
			}
		}
	}
	return settings, nil
}

func TestStockBrokersCrashJoinAndLeaveWithoutLoss(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	brokers := harness.PrepareBrokers(t, q, harness.BrokerConfig{Count: 4, Properties: harness.Properties{
		"replica.fetch.max.bytes": "65536", // or one fetch copies a partition before the throttle has anything to measure
	}})
	harness.Check(t, brokers[:3].Start(t.Context()))
	u, client := userOf(t, q.Addresses()...), harness.NewClient(t, brokers[1:3], kgo.ProducerBatchMaxBytes(16<<10))
	awaitThrottles := func(want int) {
		t.Helper()
		harness.Eventually(t, func(ctx context.Context) error {
			if settings, err := throttles(ctx, client, 2, "t"); err != nil || len(settings) != want {
				return fmt.Errorf("broker 2 has the throttles %v, want %d: %w", settings, want, err)
			}
			return nil
		})
	}
	u.expect(0, "Created", "topics", "create", "t", "--partitions=12", "--replication-factor=3", "--config=min.insync.replicas=2")
	ledger := &harness.Ledger{Topic: "t"}
	harness.Check(t, ledger.Write(harness.Context(t), client, 300_000))
	stop := ledger.Load(t.Context(), client)

	harness.AwaitMetric(t, q, "controllerd_brokers_watched", 3)
	brokers[2].Kill()
	u.await(0, "12 under-replicated, 0 under their minimum ISR", "status")
	u.expect(1, `^t +0 +12 `, "brokers", "safe-to-stop", 2)
	harness.Check(t, brokers.Start(t.Context()))
	u.expect(0, "safe to stop", "brokers", "safe-to-stop", 2, "--wait")
	u.expect(0, "rebalance is finished", "brokers", "rebalance", "--yes", "--wait")
	u.expectLoads("9/3 9/3 9/3 9/3")

	// At this rate the drain takes many minutes, so it is under way when the leader dies.
	u.expect(0, "has begun", "brokers", "drain", 1, "--yes", "--throttle=1KiB", "--max-moves=5")
	awaitThrottles(4)
	harness.Leader(t, q).Kill()
	u.expect(3, `running: [0-4] of 9 partitions done(?s:.*)gave up`, "reassignments", "--wait", "--max-wait=6s")
	u.expect(0, "100MiB/s", "reassignments", "pace", "--throttle=100MiB")
	u.expect(0, "drain of broker 1 is finished: 9 of 9", "reassignments", "--wait")
	u.expectLoads("0/0 12/4 12/4 12/4")
	awaitThrottles(0)

	u.expect(0, "safe to stop", "brokers", "safe-to-stop", 1)
	harness.Check(t, brokers[0].Stop(t.Context()))
	resp, err := (&kmsg.UnregisterBrokerRequest{BrokerID: 1}).RequestWith(harness.Context(t), client)
	harness.Check(t, err)
	harness.Check(t, kerr.ErrorForCode(resp.ErrorCode))
	u.await(0, `3 active, 0 fenced(?s:.*)0 under-replicated`, "status")
	harness.Check(t, stop())
	ledger.Verify(t, brokers[1:])

	steps := []string{
		`election +t-\d+ +leader 3 -> .* broker 3 crashed +the controller`,
		`registered +broker 3 .* broker 3 restarted after an unclean shutdown`,
		`the rebalance begins: .* User:ANONYMOUS`,
		`move +t-\d+ .*adding none -> 4.* the rebalance +User:ANONYMOUS`,
		`the rebalance is finished`,
		`the drain of broker 1 begins: 9 .* User:ANONYMOUS`,
		`config +broker 2 +leader.replication.throttled.rate unset -> 1024 +the drain of broker 1`,
		`controller .* node \d+ is active`,
		`move +t-\d+ .*removing none -> 1.* the drain of broker 1 +User:ANONYMOUS`,
		`the drain of broker 1 is finished: 9 done`,
		`fenced +broker 1 .* broker 1 is shutting down`,
		`unregistered +broker 1 .* UnregisterBroker +User:ANONYMOUS`,
	}
	history := u.expect(0, strings.Join(steps, `(?s:.*)`), "history", "--limit=1000", "--examples=100")
	t.Log(history)
}
