package cli

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestHistoryExplainsAnOutageOnEveryNode(t *testing.T) {
	t.Parallel()
	q, ctx := harness.StartQuorum(t, harness.QuorumConfig{}), harness.Context(t)
	brokers := harness.StartSimBrokers(t, q, 2, simbroker.Config{RejoinISR: true})
	u := userOf(t, q.Addresses()...)
	u.expect(0, "", "topics", "create", "single", "--partitions=2", "--replication-factor=1")
	u.expect(0, "", "topics", "create", "orders", "--partitions=2", "--replication-factor=2", "--config=delete.topic.grace.ms=3600000")
	harness.AwaitMetric(t, q, "controllerd_brokers_watched", 2)
	harness.AwaitMetric(t, q, `controllerd_replicas{state="OnlineReplica"}`, 6)

	brokers[1].Kill()
	const offline = `offline +single-\d +leader 2 -> none; .*2 is OfflineReplica +broker 2 crashed +the controller`
	u.await(0, offline, "history", "single")
	harness.Check(t, brokers.Start(ctx))
	u.await(0, `isr +orders-\d +ISR 1 -> .* AlterPartition +User:ANONYMOUS at 127.0.0.1`, "history", "orders")

	u.expect(0, "", "topics", "delete", "orders", "--yes")
	u.await(0, `grace +orders +is offline.* User:ANONYMOUS`, "history", "orders")
	u.expect(0, "", "topics", "undelete", "orders")
	u.expect(0, "", "topics", "protect", "orders")
	u.expect(0, "", "topics", "unprotect", "orders")
	u.expect(0, `delete.topic.protected unset -> true +IncrementalAlterConfigs +User:ANONYMOUS`, "history", "orders")
	u.expect(0, "", "topics", "protect", "--pattern", "pay*")
	u.expect(0, `delete.topic.protected.patterns unset -> pay\* +topics.protect +User:ANONYMOUS`, "history")
	u.expect(0, "", "topics", "delete", "orders", "--yes")
	u.expect(0, "", "topics", "purge", "orders")
	u.await(0, `(?s)created +orders .*CreateTopics.* config +orders +delete.topic.grace.ms unset -> 3600000`+
		`.* deletion queued .*DeleteTopics.* undeleted +orders +- +\S*undelete +User:ANONYMOUS`+
		`.* removed +orders +deleted by User:ANONYMOUS +\S*purge .* deleted +orders`, "history", "orders")
	var log string
	for _, n := range q.Nodes {
		log += n.LogTail(1000)
	}
	if strings.Count(log, "partitions have no leader") != 1 || !strings.Contains(log, "count=1 examples=single-") {
		t.Errorf("one partition went offline, and two into a grace, and the logs have:\n%s", log)
	}

	q.Kill()
	harness.Check(t, q.Start(ctx))
	u.expect(0, offline, "history")
	u.expect(0, `(?s)`+offline+`.* fenced +broker 2 .* registered +broker 2 [^\n]* after an unclean shutdown`+
		`.* unfenced +broker 2 +- +broker 2 is ready`, "history", "--broker=2", "--since=1h")
	u.expect(0, "No event matches", "history", "--until=1h")
	u.expect(0, "raise --limit", "history", "--limit=1")
	u.expect(2, "want a time", "history", "--since=yesterday")
	u.expect(1, "needs a topic", "history", "--partition=1")
	harness.Eventually(t, func(ctx context.Context) error {
		for _, n := range q.Nodes {
			body, err := n.Get(ctx, "/v1/history?topic=single&broker=2&since=2026-01-01T00:00:00Z")
			if err != nil || !strings.Contains(body, `"kind":"offline","cause":"broker 2 crashed"`) {
				return fmt.Errorf("node %d answers %s: %w", n.ID, body, err)
			}
		}
		return nil
	})
	if _, err := q.Nodes[0].Get(ctx, "/v1/history?since=yesterday"); err == nil || !strings.Contains(err.Error(), "400") {
		t.Errorf("a bad time is answered with %v", err)
	}
}
