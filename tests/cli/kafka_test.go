//go:build kafka

package cli

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/tests/harness"
)

func produce(t *testing.T, broker, topic string) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.UnknownTopicRetries(-1))
	harness.Check(t, err)
	defer client.Close()
	harness.Check(t, client.ProduceSync(harness.Context(t), &kgo.Record{Topic: topic, Value: []byte("v")}).FirstErr())
}

func TestKafkasToolChangesVotersUnderAStockBroker(t *testing.T) {
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	broker := harness.StartBrokers(t, q, harness.BrokerConfig{})[0]
	voters := maps.Clone(q.Voters)
	joiner := join(t, q)
	u := userOf(t, q.Addresses()...)
	u.await(0, `^3004 +observer +in sync`, "quorum")
	epoch := askJSON[adminapi.Brokers](u, "brokers").Items[0].Epoch

	find(t, harness.Tool(t, harness.LatestKafka, "MetadataQuorumCommand", "--bootstrap-server", broker.Address,
		"--command-config", writeProperties(t, joiner.Properties), "add-controller"), "Added controller 3004")
	u.awaitVoters(4)
	// The broker has static voters, which do not name this one.
	u.expect(0, "Node 3004 leads", "quorum", "transfer", 3004)
	u.expect(0, "Created", "topics", "create", "under-the-new")
	produce(t, broker.Address, "under-the-new")

	directory := askJSON[adminapi.Quorum](u, "quorum").Nodes[3].DirectoryID
	find(t, harness.Tool(t, harness.LatestKafka, "MetadataQuorumCommand", "--bootstrap-controller", q.Nodes[0].Address,
		"remove-controller", "--controller-id", strconv.Itoa(int(joiner.ID)), "--controller-directory-id="+directory.String()),
		"Removed +KRaft controller 3004")
	u.awaitVoters(3)
	joiner.Kill()
	u.expect(0, "Created", "topics", "create", "after-it")
	produce(t, broker.Address, "after-it")

	u.move(q.Nodes[2], voters)
	u.expect(0, "Created", "topics", "create", "from-elsewhere")
	produce(t, broker.Address, "from-elsewhere")
	harness.Tool(t, harness.LatestKafka, "TopicCommand", "--bootstrap-server", broker.Address, "--delete", "--topic", "from-elsewhere")
	u.expect(0, "nothing is left", "deletions", "--wait", "from-elsewhere") // which takes a heartbeat
	if b := askJSON[adminapi.Brokers](u, "brokers").Items[0]; b.Epoch != epoch || b.State != adminapi.BrokerActive {
		t.Errorf("the broker began in epoch %d, and is now %+v", epoch, b)
	}
}

func TestKafkasToolWorksOnDev(t *testing.T) {
	program, u, _ := startDev(t)
	broker := find(t, program.Log(), `kcat -L -b (\S+)`)
	harness.Tool(t, harness.LatestKafka, "TopicCommand", "--bootstrap-server", broker, "--create", "--topic", "t", "--partitions", "2")
	u.expect(0, `^t +\w+ +2 `, "topics", "list")
}

func TestDevWithStockBrokers(t *testing.T) {
	home := cmp.Or(os.Getenv("CONTROLLERD_KAFKA_HOME"), filepath.Join(os.Getenv("HOME"), ".cache", "controllerd", "kafka"))
	program, u, _ := startDev(t, "--brokers=1", "--kafka", filepath.Join(home, harness.LatestKafka))
	u.expect(0, "Created", "topics", "create", "t")
	produce(t, find(t, program.Log(), `kcat -L -b (\S+)`), "t")
	u.expect(0, "Stopped Kafka broker 1", "dev", "stop", 1)
	u.expect(0, `^1 +fenced`, "brokers")
}
