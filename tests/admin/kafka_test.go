//go:build kafka

package admin

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/tests/harness"
)

// tools runs Kafka's tools as one client of one server.
type tools struct {
	*testing.T
	server []string
}

func toolsFor(t *testing.T, client harness.Properties, flag, address string) tools {
	path := filepath.Join(t.TempDir(), "client.properties")
	harness.Check(t, client.WriteFile(path))
	return tools{t, []string{flag, address, "--command-config", path}}
}

// try runs a command line, in which @ stands for the flags that name the server.
func (k tools) try(ctx context.Context, line string) (string, error) {
	kafka, err := harness.Kafka(harness.LatestKafka)
	harness.Check(k, err)
	words := strings.Fields(line)
	at := slices.Index(words, "@")
	return kafka.Run(ctx, words[0], slices.Concat(words[1:at], k.server, words[at+1:])...)
}

// run returns a command's output, which must match every pattern.
func (k tools) run(line string, patterns ...string) string {
	k.Helper()
	output, err := k.try(k.Context(), line)
	if err != nil {
		k.Errorf("%s: %v", line, err)
	}
	k.match(line, output, patterns)
	return output
}

func (k tools) refused(line string, patterns ...string) {
	k.Helper()
	output, err := k.try(k.Context(), line)
	if err == nil {
		k.Errorf("%s succeeded", line)
	}
	k.match(line, output, patterns)
}

func (k tools) match(line, output string, patterns []string) {
	k.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(output) {
			k.Errorf("%s did not print %s:\n%s", line, pattern, output)
		}
	}
}

func startBroker(t *testing.T, q *harness.Quorum, protocol string, properties, client harness.Properties) *harness.Broker {
	brokers := harness.PrepareBrokers(t, q, harness.BrokerConfig{Properties: properties, Dialer: dialer(t, client)})
	brokers[0].Properties = brokers[0].Properties.With(harness.Properties{
		"listeners": "CLIENT://" + brokers[0].Address, "inter.broker.listener.name": "CLIENT",
		"listener.security.protocol.map": fmt.Sprintf("CONTROLLER:%s,CLIENT:%[1]s", protocol),
	})
	harness.Check(t, brokers.Start(t.Context()))
	return brokers[0]
}

func TestToolsOnSASLAndACLs(t *testing.T) {
	t.Parallel()
	q := prepareSecured(t, 3, "cluster")
	harness.Check(t, q.Start(t.Context()))
	broker := startBroker(t, q.Quorum, "SASL_SSL", q.shared.With(harness.Properties{
		"sasl.mechanism.inter.broker.protocol":                "SCRAM-SHA-512",
		"listener.name.client.scram-sha-512.sasl.jaas.config": scramLogin("cluster", password("cluster"), ""),
	}), q.client("cluster"))
	leader := harness.Leader(t, q.Quorum)
	follower := q.Nodes[slices.IndexFunc(q.Nodes, func(n *harness.Node) bool { return n != leader })]
	part := func(name string, test func(t *testing.T, viaBroker, direct tools)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, toolsFor(t, q.client("cluster"), "--bootstrap-server", broker.Address),
				toolsFor(t, q.client("cluster"), "--bootstrap-controller", follower.Address))
		})
	}

	part("users and ACLs", func(t *testing.T, viaBroker, direct tools) {
		viaBroker.run("ConfigCommand @ --alter --user alice --add-config SCRAM-SHA-512=[password=" + password("alice") + "]")
		viaBroker.run("AclCommand @ --add --allow-principal User:alice --operation Create --topic alice- --resource-pattern-type prefixed")
		direct.run("AclCommand @ --list", `name=alice-, patternType=PREFIXED`, `principal=User:alice, host=\*, operation=CREATE`)
		alice := toolsFor(t, q.client("alice"), "--bootstrap-server", broker.Address)
		alice.run("TopicCommand @ --create --topic alice-1", "Created topic")
		direct.run("AclCommand @ --remove --force --topic alice- --resource-pattern-type prefixed")
		alice.refused("TopicCommand @ --create --topic alice-2", "TopicAuthorizationException")
	})
	part("topics and configs", func(t *testing.T, viaBroker, direct tools) {
		viaBroker.run("TopicCommand @ --create --topic orders --partitions 2", "Created topic")
		viaBroker.run("ConfigCommand @ --alter --topic orders --add-config retention.ms=1000,cleanup.policy=[compact,delete]")
		viaBroker.refused("ConfigCommand @ --alter --topic orders --add-config segment.bytes=1000", "InvalidConfigurationException")
		direct.run("ConfigCommand @ --alter --broker-defaults --add-config log.retention.ms=5000")
		viaBroker.run("ConfigCommand @ --describe --topic orders",
			`retention.ms=1000 .*DYNAMIC_DEFAULT_BROKER_CONFIG:log.retention.ms=5000`, `cleanup.policy=compact,delete`)
		viaBroker.run("ConfigCommand @ --alter --user bob --add-config producer_byte_rate=1024")
		viaBroker.run("ConfigCommand @ --describe --user bob", `producer_byte_rate=1024`)
	})
	part("the cluster", func(t *testing.T, viaBroker, direct tools) {
		viaBroker.run("FeatureCommand @ disable --feature eligible.leader.replicas.version", "was disabled")
		direct.run("FeatureCommand @ describe",
			`eligible.leader.replicas.version.*FinalizedVersionLevel: 0`, `metadata.version.*FinalizedVersionLevel: 4.4-IV2`)
		direct.run("FeatureCommand @ upgrade --feature eligible.leader.replicas.version=1", "was upgraded")
		viaBroker.run("MetadataQuorumCommand @ describe --status", `LeaderId:\s+300\d`, `CurrentObservers:.*"id": 1\b`)
		direct.run("MetadataQuorumCommand @ describe --replication", `Leader`, `Follower`, `Observer`)
		direct.run("ClusterTool list-endpoints @", `3001\s+127.0.0.1`, `3002\s+127.0.0.1`, `3003\s+127.0.0.1`)
	})
	part("tokens and loggers", func(t *testing.T, viaBroker, direct tools) {
		direct.run(fmt.Sprintf("ConfigCommand @ --alter --broker-logger %d --add-config state.change=TRACE", follower.ID))
		direct.run(fmt.Sprintf("ConfigCommand @ --describe --broker-logger %d", follower.ID), "state.change=TRACE", "root=INFO")
		output := viaBroker.run("DelegationTokenCommand @ --create --max-life-time-period -1")
		token := regexp.MustCompile(`(?m)^(\S{22})\s+(\S{86}==)\s+User:cluster`).FindStringSubmatch(output)
		if token == nil {
			t.Fatalf("no token in:\n%s", output)
		}
		// The broker derives the HMAC for itself, so this login proves that the two agree.
		byToken := scramClient(q.stores, scramLogin(token[1], token[2], "tokenauth=true"))
		toolsFor(t, byToken, "--bootstrap-server", broker.Address).run("ClusterTool cluster-id @", regexp.QuoteMeta(q.ClusterID.String()))
		viaBroker.run("DelegationTokenCommand @ --renew --renew-time-period 60000 --hmac "+token[2], "Completed renew")
		viaBroker.run("DelegationTokenCommand @ --expire --expiry-time-period -1 --hmac "+token[2], "Completed expire")
	})
}

func TestBrokerOnMutualTLS(t *testing.T) {
	t.Parallel()
	ca := testcert.NewCA(t, "ca")
	cluster := mutualTLS(ca.Issue("cluster", "127.0.0.1"))
	q := harness.StartQuorum(t, harness.QuorumConfig{Properties: cluster, Dialer: dialer(t, cluster)})
	broker := startBroker(t, q, "SSL", cluster, cluster)
	toolsFor(t, cluster, "--bootstrap-server", broker.Address).run("TopicCommand @ --create --topic orders", "Created topic")
	toolsFor(t, mutualTLS(ca.Issue("eve")), "--bootstrap-server", broker.Address).
		refused("TopicCommand @ --create --topic other", "User:eve may not create")

	renewed, last := ca.Issue("cluster", "127.0.0.1"), q.Nodes[2]
	toolsFor(t, cluster, "--bootstrap-controller", q.Nodes[0].Address).run(
		fmt.Sprintf("ConfigCommand @ --alter --broker %d --add-config %s=%s", last.ID, keyStoreKey, keyStoreOf(renewed)[keyStoreKey]))
	awaitCertificate(t, last, cluster, renewed)
}
