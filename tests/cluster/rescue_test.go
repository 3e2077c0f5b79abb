package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/harness"
)

// rescued is a cluster whose quorum is about to be replaced under running brokers.
type rescued struct {
	*harness.Quorum
	t       *testing.T
	brokers simbroker.Fleet
}

func startRescued(t *testing.T) rescued {
	t.Helper()
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	return rescued{q, t, harness.StartSimBrokers(t, q, 2, simbroker.Config{Listen: "127.0.0.1:0"})}
}

// create makes a topic, and waits until the brokers have it.
func (c rescued) create(name string, partitions int32) {
	c.t.Helper()
	ctx, client := harness.Context(c.t), c.Client()
	defer client.Close()
	harness.Check(c.t, harness.CreateTopics(ctx, client, partitions, 2, name))
	harness.Check(c.t, harness.CatchUp(ctx, client, c.brokers...))
}

func (c rescued) mustHave(name string, want bool) {
	c.t.Helper()
	for _, b := range c.brokers {
		if _, has := b.Topic(name); has != want {
			c.t.Fatalf("broker %d has topic %s: %v", b.ID(), name, has)
		}
	}
}

// counters returns the numbers that must never be given out twice.
func (c rescued) counters(topic string) map[string]int64 {
	c.t.Helper()
	client, b := c.Client(), c.brokers[0]
	defer client.Close()
	status := b.Status()
	block, err := (&kmsg.AllocateProducerIDsRequest{BrokerID: b.ID(), BrokerEpoch: status.Epoch}).RequestWith(harness.Context(c.t), client)
	harness.Check(c.t, err)
	harness.Check(c.t, kerr.ErrorForCode(block.ErrorCode))
	t, _ := b.Topic(topic)
	return map[string]int64{
		"offset": status.Applied, "epoch": int64(status.LeaderEpoch), "producer id": block.ProducerIDStart,
		"leader epoch": int64(t.Partitions[0].LeaderEpoch), "partition epoch": int64(t.Partitions[0].PartitionEpoch),
	}
}

func (c rescued) mustPass(before map[string]int64, topic string) {
	c.t.Helper()
	for name, now := range c.counters(topic) {
		if now <= before[name] {
			c.t.Errorf("the %s was %d, and is now %d", name, before[name], now)
		}
	}
}

func (c rescued) mustRefuse(broker int32, end int64, epoch int32) {
	c.t.Helper()
	req, ask := kmsg.NewFetchRequest(), kmsg.NewFetchRequestTopicPartition()
	ask.FetchOffset, ask.LastFetchedEpoch, ask.CurrentLeaderEpoch, req.ReplicaState.ID = end, epoch, epoch, broker
	req.Topics = []kmsg.FetchRequestTopic{{TopicID: [16]byte{15: 1}, Partitions: []kmsg.FetchRequestTopicPartition{ask}}}
	conn, err := client.Dialer{}.Connect(c.t.Context(), harness.Leader(c.t, c.Quorum).Address)
	harness.Check(c.t, err)
	defer conn.Close()
	resp, err := req.RequestWith(harness.Context(c.t), conn)
	harness.Check(c.t, err)
	if resp.ErrorCode != kerr.InconsistentClusterID.Code {
		c.t.Errorf("broker %d at offset %d of epoch %d was answered with %+v", broker, end, epoch, resp)
	}
}

func TestRestoreFromABackup(t *testing.T) {
	t.Parallel()
	c := startRescued(t)
	c.create("kept", 1)
	file := filepath.Join(t.TempDir(), "backup")
	harness.Answer(t, "", []string{"backup", "-b", c.Nodes[0].Address, file}, 0, "1 topic")
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup is %v: %v", info, err)
	}
	harness.Leader(t, c.Quorum).Kill()
	c.create("later", 4)
	before := c.counters("kept")
	for _, n := range c.Nodes {
		harness.Check(t, n.Wipe())
	}

	// The last node is not the one that forms the quorum.
	restore := []string{"restore", c.Nodes[2].SettingsFile(t), "--from", file}
	harness.Answer(t, "yes\n", restore, 2, "--unchecked")
	restore = append(restore, "--bootstrap-server", c.brokers[0].Address())
	harness.Answer(t, "", restore, 1, "later  4", "LOST", "nothing was changed")
	if _, err := os.Stat(c.Nodes[2].DataDir); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("a restore that was not confirmed left a directory: %v", err)
	}
	harness.Answer(t, "yes\n", restore, 0)
	harness.Check(t, c.Start(t.Context()))
	c.create("new", 1)
	c.mustHave("kept", true)
	c.mustHave("later", false)
	c.mustPass(before, "kept")

	epoch, known := int32(before["epoch"]), c.brokers[0].ID()
	c.mustRefuse(known, 10, epoch-100)
	c.mustRefuse(known, 10, epoch+100_000)
	c.mustRefuse(77, 10, epoch)
}

func TestRecoverFromALaggingSurvivor(t *testing.T) {
	t.Parallel()
	c := startRescued(t)
	c.create("kept", 1)
	survivor := c.Nodes[0]
	harness.Eventually(t, func(ctx context.Context) error {
		if topics, err := survivor.Metric(ctx, "kafka_controller_kafkacontroller_globaltopiccount"); topics != 1 {
			return fmt.Errorf("the survivor has %v topics: %w", topics, err)
		}
		return nil
	})
	command := []string{"recover", survivor.SettingsFile(t), "--bootstrap-server", c.brokers[0].Address()}
	harness.Answer(t, "yes\n", command, 1, "in use")
	survivor.Kill()
	c.create("unseen", 2)
	before := c.counters("kept")
	harness.Check(t, errors.Join(c.Nodes[1].Wipe(), c.Nodes[2].Wipe()))

	harness.Answer(t, "", append(command, "--dry-run"), 0, "unseen  2", "only voter")
	harness.Answer(t, "yes\n", command, 0)
	harness.Check(t, survivor.Start(t.Context()))
	c.create("new", 1)
	c.mustHave("kept", true)
	c.mustHave("unseen", false)
	c.mustPass(before, "kept")

	harness.Check(t, c.Start(t.Context()))
	admin := c.Client()
	defer admin.Close()
	harness.Eventually(t, func(ctx context.Context) error {
		if log, err := client.DescribeQuorum(ctx, admin); err != nil || len(log.CurrentVoters) != 3 {
			return fmt.Errorf("the quorum is %+v: %w", log, err)
		}
		return nil
	})
	survivor.Kill()
	c.create("without-the-survivor", 1)
	c.mustHave("kept", true)
}

func TestImportTakesTheMostCompleteLog(t *testing.T) {
	t.Parallel()
	c := startRescued(t)
	export := func(q *harness.Quorum) string {
		root := filepath.Join(t.TempDir(), "export")
		args := []string{"export", "-b", q.Nodes[0].Address, root}
		harness.Answer(t, "", args, 1, "for good", "nothing was changed")
		harness.Answer(t, "yes\n", args, 0)
		harness.Answer(t, "", []string{"export", "-b", q.Nodes[0].Address, root + "-again"}, 0)
		q.Kill()
		return root
	}
	importFrom := func(roots ...string) {
		c.Quorum = c.PrepareSuccessor(t, "")
		for i, n := range c.Nodes {
			n.Properties["log.dirs"], n.ServeArgs = filepath.Join(roots[i], fmt.Sprint("controller-", n.ID)), []string{"--import-kraft"}
		}
	}
	harness.Answer(t, "", []string{"export", "-b", c.Nodes[0].Address, "--snapshot-only", t.TempDir()}, 0, ".checkpoint")
	c.create("first", 1)
	older := export(c.Quorum)
	importFrom(older, older, t.TempDir())
	harness.Check(t, c.Start(t.Context()))
	c.create("spans-entries", 30_000)
	newer := export(c.Quorum)

	importFrom(t.TempDir(), t.TempDir(), newer+"-again")
	harness.Check(t, c.Launch(t.Context()))
	harness.Eventually(t, func(ctx context.Context) error {
		if why, _ := c.Nodes[0].Get(ctx, "/readyz"); !strings.Contains(why, "a majority must have one") {
			return fmt.Errorf("with one log of three, /readyz says %q", why)
		}
		return nil
	})
	c.Kill()

	importFrom(older+"-again", older+"-again", newer)
	harness.Check(t, c.Launch(t.Context()))
	harness.Eventually(t, func(context.Context) error {
		if !strings.Contains(c.Nodes[0].Log(), "found the quorum") {
			return errors.New("the quorum has not formed")
		}
		return nil
	})
	c.Kill() // in the middle of the import, unless that was very quick
	harness.Check(t, errors.Join(c.Nodes[0].Start(t.Context()), c.Nodes[1].Start(t.Context())))
	harness.Eventually(t, func(ctx context.Context) error {
		for _, n := range c.Nodes[:2] {
			if why, err := n.Get(ctx, "/readyz"); err == nil || strings.Contains(why, "has not yet been written") {
				return nil
			}
		}
		return errors.New("the two nodes with the older log have no leader")
	})
	for _, name := range []string{"imported", "restarted-with-the-flag"} {
		harness.Check(t, c.Start(t.Context()))
		c.create(name, 1)
		c.mustHave("spans-entries", true)
		c.Kill()
	}
}

func TestBackupNeedsClusterAction(t *testing.T) {
	t.Parallel()
	const login = `org.apache.kafka.common.security.plain.PlainLoginModule required username="%s" password="secret"%s;`
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: harness.Properties{
		"listener.security.protocol.map": "CONTROLLER:SASL_PLAINTEXT", "sasl.enabled.mechanisms": "PLAIN",
		"sasl.mechanism.controller.protocol":              "PLAIN",
		"listener.name.controller.plain.sasl.jaas.config": fmt.Sprintf(login, "admin", ` user_admin="secret" user_reader="secret"`),
		"authorizer.class.name":                           "org.apache.kafka.metadata.authorizer.StandardAuthorizer", "super.users": "User:admin",
	}})
	dir := t.TempDir()
	settings := func(user string) string {
		client := harness.Properties{
			"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN", "sasl.jaas.config": fmt.Sprintf(login, user, ""),
		}
		harness.Check(t, client.WriteFile(filepath.Join(dir, user)))
		return filepath.Join(dir, user)
	}
	admin, err := (&cli.Connection{Bootstrap: q.Nodes[0].Address, CommandConfig: settings("admin")}).Open(t.Context())
	harness.Check(t, err)
	defer admin.Close()
	_, err = admin.Request(harness.Context(t), &kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{{
		ResourceType: kmsg.ACLResourceTypeCluster, ResourceName: "kafka-cluster", ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: "User:reader", Host: "*", Operation: kmsg.ACLOperationDescribe, PermissionType: kmsg.ACLPermissionTypeAllow,
	}}})
	harness.Check(t, err)

	backup := []string{"backup", "-b", q.Nodes[0].Address, filepath.Join(dir, "backup"), "--command-config"}
	harness.Answer(t, "", append(backup, settings("reader")), cli.ExitDenied, "CLUSTER_ACTION")
	harness.Answer(t, "", append(backup, settings("admin")), 0, "Saved")
}
