//go:build kafka

package admin

import (
	"context"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/testcert"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/tests/harness"
)

// The oldest broker has static voters, and the latest has bootstrap servers.
func TestRollFromPlaintextToSASL(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	m := startMoving(t, harness.Properties{"initial.metadata.version": kraft.MinLevel.String(), "connections.max.reauth.ms": "5000"})
	oldest := harness.PrepareBrokers(t, m.Quorum, harness.BrokerConfig{Version: "3.9.2"})[0]
	latest := harness.PrepareBrokers(t, m.Quorum, harness.BrokerConfig{FirstID: 2, Bootstrap: true})[0]
	brokers := harness.Brokers{oldest, latest}
	harness.Check(t, brokers.Start(ctx))

	ledger, producer := harness.Ledger{Topic: "orders"}, harness.NewClient(t, brokers)
	harness.Check(t, harness.CreateTopics(ctx, producer, 4, 2, ledger.Topic))
	harness.Check(t, ledger.Write(ctx, producer, 12))
	stop := ledger.Load(ctx, producer)

	// This shows that a broker can both forward a request and fetch its outcome.
	topics := 0
	create := func(b *harness.Broker, version int16) {
		t.Helper()
		topics++
		name, conn := fmt.Sprint("topic-", topics), connect(t, nil, b.Address)
		req := &kmsg.CreateTopicsRequest{
			TimeoutMillis: 60_000, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: 1, ReplicationFactor: 1}},
		}
		harness.Check(t, outcome(conn.RequestAt(harness.Context(t), req, version)))
		b.AwaitPartitions(t, name, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader >= 0 })
	}
	check := func() {
		t.Helper()
		create(oldest, 0)
		create(latest, 7)
	}

	m.roll(t, "CONTROLLER,SECURE", m.Voters.Static(), check)

	for b, quorum := range map[*harness.Broker]harness.Properties{oldest: m.secure.Static(), latest: m.secure.Bootstrap()} {
		harness.Check(t, b.Stop(ctx))
		b.Properties = b.Properties.With(m.shared).With(quorum).With(harness.Properties{"controller.listener.names": "SECURE"})
		harness.Check(t, brokers.Start(ctx))
		b.AwaitPartitions(t, ledger.Topic, func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) == 2 })

		harness.Leader(t, m.Quorum).Kill() // while this broker uses the controllers' second listener
		check()
		harness.Check(t, m.Start(ctx))
	}

	m.roll(t, "SECURE,CONTROLLER", m.secure.Static(), check)
	m.roll(t, "SECURE", m.secure.Static(), check)

	harness.Check(t, stop())
	ledger.Verify(t, brokers)
}

func TestKeyStoreThatWasChangedUnderKRaftIsImported(t *testing.T) {
	t.Parallel()
	ca, ctx := testcert.NewCA(t, "ca"), t.Context()
	cluster, renewed := mutualTLS(ca.Issue("cluster", "127.0.0.1")), ca.Issue("cluster", "127.0.0.1")
	theirs := harness.StartQuorum(t, harness.QuorumConfig{
		Size: 1, KRaft: harness.LatestKafka, Properties: cluster, Dialer: dialer(t, cluster),
	})
	quorum := theirs.Client()
	defer quorum.Close()
	harness.Eventually(t, func(ctx context.Context) error { // once the node has registered
		return outcome(quorum.Request(ctx, setConfigs("3001", keyStoreOf(renewed))))
	})
	awaitCertificate(t, theirs.Nodes[0], cluster, renewed)
	harness.Check(t, theirs.Stop(ctx))

	ours := theirs.PrepareSuccessor(t, "")
	ours.Nodes[0].ServeArgs = []string{"--import-kraft"}
	harness.Check(t, ours.Start(ctx))
	awaitCertificate(t, ours.Nodes[0], cluster, renewed)
}
