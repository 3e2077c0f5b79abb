package cli

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

// loads returns the replicas and leaders of each broker.
func (u user) loads() string {
	var loads []string
	for _, b := range askJSON[adminapi.Brokers](u, "brokers").Items {
		loads = append(loads, fmt.Sprint(b.Replicas, "/", b.Leaders))
	}
	return strings.Join(loads, " ")
}

func (u user) expectLoads(want string) {
	u.Helper()
	if got := u.loads(); got != want {
		u.Errorf("the brokers' replicas and leaders are %s, want %s", got, want)
	}
}

func TestStoppingBrokers(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	brokers, u := harness.StartSimBrokers(t, q, 3, simbroker.Config{RejoinISR: true}), userOf(t, q.Addresses()...)
	u.expect(0, "Created", "topics", "create", "strict", "--partitions=3", "--replication-factor=3", "--config=min.insync.replicas=2")
	u.expect(0, "Created", "topics", "create", "lax", "--partitions=2", "--replication-factor=3")
	u.await(0, "safe to stop broker 1", "brokers", "safe-to-stop", 1)
	u.expect(1, `^strict +0 +3 +too few replicas`, "brokers", "safe-to-stop", 1, 2)
	u.expect(1, `^lax +2 +0 `, "brokers", "safe-to-stop", 1, 2, 3)
	u.expect(1, "Broker 9 is not registered", "brokers", "safe-to-stop", 9)
	u.expect(2, "not a broker id", "brokers", "safe-to-stop", "one")

	harness.Check(t, brokers[0].Shutdown(harness.Context(t)))
	u.await(0, "safe to stop broker 1", "brokers", "safe-to-stop", 1)
	u.expect(1, `^strict +0 +3 +other replicas are not in sync`, "brokers", "safe-to-stop", 2)
	u.expect(3, "gave up", "brokers", "safe-to-stop", 2, "--wait", "--max-wait=200ms")
	u.expect(0, "5 under-replicated, 0 under their minimum ISR", "status")
	u.expect(0, `^lax .*\nstrict `, "topics", "list", "--under-replicated")
	u.expect(0, `\ATOPIC.*\n\z`, "topics", "list", "--under-min-isr")

	harness.Check(t, brokers[1].Shutdown(harness.Context(t)))
	harness.AwaitMetric(t, q, "controllerd_under_replicated_partitions", 5)
	harness.AwaitMetric(t, q, "controllerd_under_min_isr_partitions", 3)
	u.expect(0, `\ATOPIC.*\nstrict .*\n\z`, "topics", "list", "--under-min-isr")
	page, err := q.Nodes[0].Get(t.Context(), "/v1/topics?with=under_min_isr")
	harness.Check(t, err)
	find(t, page, `"items":\[\{"name":"strict".*"under_min_isr_partitions":3`)
	if _, err := q.Nodes[0].Get(t.Context(), "/v1/topics?with=worries"); err == nil || !strings.Contains(err.Error(), "400") {
		t.Errorf("an unknown condition gives %v", err)
	}

	harness.Check(t, brokers[:2].Start(harness.Context(t)))
	u.expect(0, "safe to stop broker 3", "brokers", "safe-to-stop", 3, "--wait")
}

func TestDrainingAndRebalancing(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	brokers, u := harness.StartSimBrokers(t, q, 4, simbroker.Config{RejoinISR: true}), userOf(t, q.Addresses()...)
	u.expect(0, "Created", "topics", "create", "t", "--partitions=12", "--replication-factor=3")
	u.expect(1, "no drain or rebalance", "reassignments", "cancel")
	u.expect(0, "nothing to move", "brokers", "rebalance")
	u.expect(1, "too few brokers", "brokers", "drain", 3, 4, "--yes")
	u.expect(2, "such as 50MiB", "brokers", "drain", 4, "--throttle=fast")
	u.expect(0, `^4 +- +9 -> 0 +3 -> 0\n.*copies 9 replicas, 20 at a time and at 100MiB/s`, "brokers", "drain", 4, "--dry-run")
	u.expect(1, "not confirmed", "brokers", "drain", 4)
	u.expectLoads("9/3 9/3 9/3 9/3")

	for _, b := range brokers { // so no new replica catches up
		b.PauseFetch()
	}
	u.expect(0, "has begun", "brokers", "drain", 4, "--yes", "--max-moves=2")
	u.await(0, `running: 0 of 9 partitions done, 2 moving(?s:.*)^t +\d+ +\S+ +\d +4 +\S+ +broker \d \(catching up\)`, "reassignments")
	u.expect(1, "still running", "brokers", "rebalance")
	u.expect(0, "2 at a time and at 1MiB/s", "reassignments", "pace", "--throttle=1MiB")
	u.expect(0, "cancelled(?s:.*)undrain", "reassignments", "cancel")
	u.expect(1, "was cancelled", "reassignments", "--wait")
	u.expectLoads("9/3 9/3 9/3 9/3")
	u.expect(0, `^4 +active, drained`, "brokers")
	u.expect(1, "open to new replicas is 3", "topics", "create", "wide", "--replication-factor=4")

	u.expect(0, "has begun", "brokers", "drain", 4, "--yes", "--max-moves=2")
	leader := harness.Leader(t, q)
	leader.Kill()
	for _, b := range brokers {
		b.ResumeFetch()
	}
	u.expect(0, "finished: 9 of 9 partitions done", "reassignments", "--wait")
	u.expectLoads("12/4 12/4 12/4 0/0")
	u.expect(0, "nothing to move", "brokers", "rebalance")
	u.expect(0, "may go to broker 4", "brokers", "undrain", 4)
	u.expect(0, "rebalance is finished", "brokers", "rebalance", "--yes", "--wait")
	u.expectLoads("9/3 9/3 9/3 9/3")

	const asker = ` +User:ANONYMOUS`
	u.expect(0, `(?s)drain of broker 4 begins: 9 [^\n]* plan.begin`+asker+`.* new pace[^\n]* plan.pace`+asker+
		`.* is cancelled[^\n]* plan.cancel`+asker+`.* move +t-[^\n]* the drain of broker 4`+asker+`.* is finished: 9 done`+
		`.* takes new replicas again +brokers.undrain`+asker+`.* move +t-[^\n]* the rebalance`+asker,
		"history", "--broker=4", "--limit=1000", "--examples=100")
	u.expect(0, `the rebalance is finished`, "history")
}

func TestAnExportCancelsThePlanAndItsThrottle(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	harness.StartSimBrokers(t, q, 2, simbroker.Config{})
	u := userOf(t, q.Addresses()...)
	u.expect(0, "Created", "topics", "create", "t", "--partitions=2", "--replication-factor=1", "--config=min.insync.replicas=2")
	u.expect(0, "acks=all fail on 1 partition(?s:.*)has begun", "brokers", "drain", 1, "--yes")
	u.await(0, "1 moving", "reassignments")
	throttled := func(dir string, pattern ...string) bool {
		paths, err := filepath.Glob(filepath.Join(dir, filepath.Join(pattern...), "*.checkpoint"))
		if err != nil || len(paths) != 1 {
			t.Fatalf("the snapshots are %v: %v", paths, err)
		}
		content, err := os.ReadFile(paths[0])
		harness.Check(t, err)
		return bytes.Contains(content, []byte("throttled"))
	}
	now, last := t.TempDir(), t.TempDir()
	u.expect(0, "checkpoint", "export", "--snapshot-only", now)
	u.expect(0, "drain of broker 1 is cancelled(?s:.*)Broker 1 is drained", "export", "--yes", last)
	if !throttled(now) || throttled(last, "*", "*") {
		t.Error("want a throttle in the snapshot of the running drain, and none in the export")
	}
}
