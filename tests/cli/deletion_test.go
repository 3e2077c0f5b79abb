package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestUndeleteAndProtect(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: harness.Properties{"delete.topic.protected.patterns": "audit-*"}})
	harness.StartSimBrokers(t, q, 2, simbroker.Config{Listen: "127.0.0.1:0"})
	u := userOf(t, q.Addresses()...)
	u.expect(0, "Created", "topics", "create", "orders", "audit-1", "prod.pay", "--partitions=2", "--replication-factor=2",
		"--config=delete.topic.grace.ms=3600000", "--config=retention.ms=5")
	u.expect(1, "delete.topic.grace.ms", "topics", "create", "bad", "--config=delete.topic.grace.ms=-1")

	u.expect(1, `protected from deletion: its name matches audit-\*`, "topics", "delete", "audit-1")
	u.expect(1, "still protected", "topics", "unprotect", "audit-1")
	u.expect(0, `audit-\*, prod\..\*$`, "topics", "protect", "--pattern", "prod..*")
	u.expect(1, "can match no topic", "topics", "protect", "--pattern", "a b")
	u.expect(1, "protected from deletion", "topics", "delete", "--dry-run", "prod.pay")
	u.expect(0, `topics: audit-\*$`, "topics", "unprotect", "--pattern", "prod..*")
	u.expect(0, "Protected orders", "topics", "protect", "orders")
	u.expect(1, "it has delete.topic.protected=true", "topics", "delete", "orders")
	u.expect(0, "It is protected from deletion", "topics", "describe", "orders")
	u.expect(0, "Unprotected orders", "topics", "unprotect", "orders")

	u.expect(0, "Would delete orders, with 2 partitions and 4 replicas, at once, and it could be undeleted for 1h0m0s",
		"topics", "delete", "--dry-run", "orders")
	u.expect(1, "is not being deleted", "topics", "undelete", "orders")
	u.expect(0, "Deleting orders", "topics", "delete", "orders")
	u.await(0, "its grace, which ends in", "deletions")
	harness.Leader(t, q).Kill()
	harness.Check(t, q.Start(t.Context()))
	harness.AwaitGauges(t, q, "0/0/1/4")
	harness.AwaitMetric(t, q, "kafka_controller_kafkacontroller_offlinepartitionscount", 0)
	harness.AwaitMetric(t, q, "controllerd_deletion_oldest_age_seconds", 0)
	u.expect(3, "blocked by its grace", "deletions", "--wait", "--max-wait=2s", "orders")
	u.expect(0, `\AUndeleted orders.\n\z`, "topics", "undelete", "orders")
	u.expect(0, `^0 +[12] `, "topics", "describe", "orders")

	u.expect(0, "Deleting orders", "topics", "delete", "orders")
	u.expect(0, "Purged orders", "topics", "purge", "orders")
	u.expect(0, "nothing is left", "deletions", "--wait", "orders")
	u.expect(1, "there is no topic", "deletions", "--wait", "odrers")
	u.expect(1, "deletions --history", "topics", "undelete", "orders")
	again := find(t, u.expect(0, "", "deletions", "--history", "orders"), `controllerd (topics create .*)`)
	if want := "topics create --partitions 2 --replication-factor 2 " +
		"--config 'delete.topic.grace.ms=3600000' --config 'retention.ms=5' -- orders"; again != want {
		t.Errorf("the history offers %q", again)
	}
}

func TestWhatIsLeftBehind(t *testing.T) {
	t.Parallel()
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	brokers := harness.StartSimBrokers(t, q, 2, simbroker.Config{})
	u, leader := userOf(t, q.Addresses()...), q.Client()
	defer leader.Close()
	u.expect(0, "Created", "topics", "create", "gone", "live", "--replication-factor=2")
	ids := map[string]uuid.UUID{"foreign": uuid.New()}
	for _, topic := range askJSON[adminapi.Topics](u, "topics", "list").Items {
		ids[topic.Name] = topic.ID
	}
	harness.Check(t, brokers[1].Shutdown(ctx))
	u.expect(0, "Deleting gone", "topics", "delete", "gone")
	_, err := (&kmsg.UnregisterBrokerRequest{BrokerID: 2}).RequestWith(ctx, leader)
	harness.Check(t, err)
	u.expect(1, "Broker 2 may have kept 1 replica of gone", "deletions", "--wait", "gone")
	u.expect(1, "--forget-broker 2", "deletions", "--wait")
	u.expect(0, `^gone .* 2$`, "deletions", "--history")

	// Only a log that is set aside, of a topic that the quorum has deleted, is removed.
	dir := t.TempDir()
	harness.Check(t, datadir.Format(dir, q.ClusterID.String(), 2, uuid.New()))
	logs := map[string]string{"gone-0.1-stray": "gone", "gone-1": "gone", "live-0.2-stray": "live", "foreign-0.3-stray": "foreign"}
	for log, topic := range logs {
		harness.Check(t, os.Mkdir(filepath.Join(dir, log), 0o700))
		id := fmt.Appendf(nil, "version: 0\ntopic_id: %s", ids[topic])
		harness.Check(t, os.WriteFile(filepath.Join(dir, log, "partition.metadata"), id, 0o600))
	}
	u.expect(0, `frees \d+ bytes, in 1 log of`, "strays", dir)
	u.expect(0, `gone-0.1-stray .* removed$`, "strays", "--remove", dir)
	for log := range logs {
		if _, err := os.Stat(filepath.Join(dir, log)); (err != nil) != (log == "gone-0.1-stray") {
			t.Errorf("of %s: %v", log, err)
		}
	}
	u.expect(1, "is not one of a broker's log.dirs", "strays", t.TempDir())
	other := t.TempDir()
	harness.Check(t, datadir.Format(other, uuid.New().String(), 2, uuid.New()))
	u.expect(1, "belong to cluster", "strays", "--remove", other)

	u.expect(0, "files of 1 topic", "deletions", "--forget-broker=2")
	u.expect(0, "nothing is left", "deletions", "--wait", "gone")
}
