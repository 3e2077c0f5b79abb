//go:build kafka

package kafka

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/internal/security/auth"
	"github.com/controllerd/controllerd/tests/harness"
)

// TestSecuredMoveFromOldestKRaftAndBack follows docs/migration.md, under a producer that never stops.
func TestSecuredMoveFromOldestKRaftAndBack(t *testing.T) {
	m := startOldCluster(t)
	stop := m.orders.Load(t.Context(), m.tenants.client)
	step := func(name string, do func(*testing.T)) {
		do(t)
		harness.Check(t, m.orders.Write(harness.Context(t), m.tenants.client, 12)) // so that no step passes with the producer stalled
		t.Logf("%s: the slowest write took %v", name, m.orders.LongestWait())
	}
	step("check", m.check)
	step("a false start", m.giveUpAnImport)
	step("import", m.importWithAStaleVoter)
	step("failover", m.failOver)
	step("roll", m.rollBrokers)
	step("feature upgrade", m.upgradeFeatures)
	step("export", m.handBack)
	harness.Check(t, stop())
	m.orders.Verify(t, m.brokers, m.tenants.login...)
	m.tenants.verify(t)
	mustBeFaultless(t, m.brokers)
}

// move is a cluster on its way. Its controllers have a listener with mutual TLS, which
// they and broker 1 use, and one with SASL_SSL, which broker 2 uses.
type move struct {
	kraft, ours *harness.Quorum
	brokers     harness.Brokers
	tenants     *tenancy
	orders      *harness.Ledger
	clientFile  string
}

func startOldCluster(t *testing.T) *move {
	const oldest = "3.9.2"
	stores := harness.Properties(testcert.NewCA(t, "ca").Issue("cluster", "127.0.0.1").Properties(testcert.PKCS12))
	secured := stores.With(harness.Properties{
		"listener.security.protocol.map":     "CONTROLLER:SSL,SECOND:SASL_SSL,CLIENT:SSL",
		"ssl.client.auth":                    "required",
		"sasl.enabled.mechanisms":            "PLAIN",
		"sasl.mechanism.controller.protocol": "PLAIN",
		"authorizer.class.name":              acl.StandardAuthorizer,
		"super.users":                        "User:CN=cluster;User:broker",
		"listener.name.second.plain.sasl.jaas.config": "org.apache.kafka.common.security.plain.PlainLoginModule required " +
			`username="broker" password="secret" user_broker="secret";`,
	})
	m := &move{orders: &harness.Ledger{Topic: "orders"}, clientFile: filepath.Join(t.TempDir(), "client.properties")}
	asClient := stores.With(harness.Properties{"security.protocol": "SSL"})
	harness.Check(t, asClient.WriteFile(m.clientFile))
	login, err := auth.NewClient(asClient, hclog.NewNullLogger())
	harness.Check(t, err)
	dialer := client.Dialer{Dial: login.Dial}

	m.kraft = harness.PrepareQuorum(t, harness.QuorumConfig{KRaft: oldest, Properties: secured, Dialer: dialer})
	second := stockkafka.Voters{}
	for _, n := range m.kraft.Nodes {
		second[n.ID], err = harness.FreeAddress()
		harness.Check(t, err)
		n.Properties["listeners"] += ",SECOND://" + second[n.ID]
		n.Properties["controller.listener.names"] = "CONTROLLER,SECOND"
	}
	m.ours = m.kraft.PrepareSuccessor(t, "")
	m.brokers = harness.PrepareBrokers(t, m.kraft, harness.BrokerConfig{Version: oldest, Count: 2, Dialer: dialer, Properties: secured.With(
		harness.Properties{"inter.broker.listener.name": "CLIENT", "broker.heartbeat.interval.ms": "500"},
	)})
	for _, b := range m.brokers {
		b.Properties["listeners"] = "CLIENT://" + b.Address
	}
	m.brokers[1].Properties = m.brokers[1].Properties.With(second.Static()).With(harness.Properties{"controller.listener.names": "SECOND"})
	harness.Check(t, m.kraft.Launch(t.Context()))
	harness.Check(t, m.brokers.Start(t.Context()))

	overTLS := kgo.Dialer(func(ctx context.Context, _, address string) (net.Conn, error) { return login.Dial(ctx, address) })
	m.tenants = &tenancy{brokers: m.brokers, client: harness.NewClient(t, m.brokers, overTLS), login: []kgo.Opt{overTLS}}
	m.tenants.add(t, "before")
	_, err = kadm.NewClient(m.tenants.client).CreateTopic(harness.Context(t), 4, 2, map[string]*string{
		"message.format.version": new("3.0"), "message.downconversion.enable": new("false"), "segment.bytes": new("100000"),
	}, m.orders.Topic)
	harness.Check(t, err)
	m.awaitInSync(t, m.orders.Topic)
	return m
}

// awaitInSync also proves that every broker follows the metadata.
func (m *move) awaitInSync(t *testing.T, topic string) {
	t.Helper()
	for _, b := range m.brokers {
		harness.Check(t, b.Exited())
		b.AwaitPartitions(t, topic, inSync)
	}
}

func (m *move) addTenant(t *testing.T, name string, configs ...kmsg.CreateTopicsRequestTopicConfig) {
	t.Helper()
	m.tenants.add(t, name, configs...)
	m.awaitInSync(t, name)
}

// checkAtTheLeader asks the node whose log is never behind.
func (m *move) checkAtTheLeader(t *testing.T, exit int, phrases ...string) string {
	t.Helper()
	args := []string{"migrate", "check", harness.Leader(t, m.kraft).SettingsFile(t)}
	for _, b := range m.brokers {
		args = append(args, "--broker-config", b.PropertiesPath())
	}
	return harness.Answer(t, "", args, exit, phrases...)
}

func (m *move) check(t *testing.T) {
	report := m.checkAtTheLeader(t, 0, "WARNING fatal-config", "segment.bytes=100000", "message.format.version=3.0", "downconversion")
	for _, code := range []string{"quorum", "broker-files", "other-address", "uneven-listeners"} {
		if strings.Contains(report, " "+code+":") {
			t.Errorf("the check has no cause for %s", code)
		}
	}
}

// giveUpAnImport starts controllerd on one voter only, and takes the way back.
func (m *move) giveUpAnImport(t *testing.T) {
	theirs, ours := m.kraft.Nodes[0], m.ours.Nodes[0]
	harness.Check(t, theirs.Stop(t.Context()))
	ours.ServeArgs = []string{"--import-kraft"}
	harness.Check(t, ours.Start(t.Context()))
	harness.Eventually(t, func(ctx context.Context) error {
		if body, err := ours.Get(ctx, "/readyz"); err == nil || !strings.Contains(body, "3002") {
			return fmt.Errorf("the node does not say that it waits for the others: %q, %w", body, err)
		}
		return nil
	})
	harness.Check(t, ours.Stop(t.Context()))

	bars, err := filepath.Glob(filepath.Join(ours.DataDir, kraft.LogDirName, "controllerd-has-used-*"))
	harness.Check(t, err)
	for _, path := range append(bars, filepath.Join(ours.DataDir, "controllerd")) {
		harness.Check(t, os.RemoveAll(path))
	}
	harness.Check(t, m.kraft.Start(t.Context()))
}

func (m *move) importWithAStaleVoter(t *testing.T) {
	harness.Check(t, m.kraft.Nodes[0].Stop(t.Context()))
	m.addTenant(t, "behind-its-back")
	takeOver(t, m.kraft, m.ours, digestIn(t, m.checkAtTheLeader(t, 1, "BLOCKER voter-down", "controller 3001")))
	m.addTenant(t, "during", exempt)
	m.tenants.verify(t)
}

func (m *move) failOver(t *testing.T) {
	harness.Leader(t, m.ours).Kill()
	m.addTenant(t, "failed-over")
	harness.Check(t, m.ours.Stop(t.Context()))
	mustRefuseDirectory(t, m.kraft.Nodes[0])
	harness.Check(t, m.ours.Start(t.Context()))
}

// rollBrokers first mends what the check called fatal. The other old configs stay.
func (m *move) rollBrokers(t *testing.T) {
	mend := []kadm.AlterConfig{{Name: "segment.bytes", Value: new("1048576")}}
	harness.Eventually(t, func(ctx context.Context) error {
		altered, err := kadm.NewClient(m.tenants.client).AlterTopicConfigs(ctx, mend, m.orders.Topic)
		if err != nil {
			return err
		}
		return altered[0].Err
	})
	newer, err := harness.Kafka(harness.LatestKafka)
	harness.Check(t, err)
	for _, b := range m.brokers {
		harness.Check(t, b.Stop(harness.Context(t)))
		b.Kafka = newer
		harness.Check(t, m.brokers.Start(harness.Context(t)))
		m.awaitInSync(t, m.orders.Topic)
	}
}

func (m *move) upgradeFeatures(t *testing.T) {
	const level = "kafka_server_metadataloader_currentmetadataversion"
	harness.AwaitMetric(t, m.ours, level, float64(kraft.MinLevel))
	harness.Tool(t, harness.LatestKafka, "FeatureCommand",
		"--bootstrap-server", m.brokers[1].Address, "--command-config", m.clientFile, "upgrade", "--release-version", "4.4")
	harness.AwaitMetric(t, m.ours, level, float64(kraft.MaxLevel))
	m.addTenant(t, "upgraded")
}

func (m *move) handBack(t *testing.T) {
	back := export(t, m.ours, "--command-config", m.clientFile)
	mustBeReadByTools(t, back.Nodes[0].DataDir)
	started := time.Now()
	harness.Check(t, back.Start(t.Context()))
	t.Logf("KRaft was ready %v after its start", time.Since(started))
	m.addTenant(t, "after")
}
