//go:build kafka

package runbooks

import (
	"fmt"
	"testing"

	"github.com/controllerd/controllerd/tests/harness"
)

func TestTheRunbooksForTopicsAndBrokers(t *testing.T) {
	t.Parallel()
	ctx, q := t.Context(), harness.StartQuorum(t, harness.QuorumConfig{Properties: harness.Properties{"initial.metadata.version": "4.0"}})
	brokers := harness.PrepareBrokers(t, q, harness.BrokerConfig{Count: 3, Bootstrap: true})
	harness.Check(t, brokers[:2].Start(ctx))
	book, admin, client := harness.OpenRunbook(t, "runbooks.md", q), q.Client(), harness.NewClient(t, brokers[:2])
	defer admin.Close()
	book.InstallTool("kafka-configs.sh", "ConfigCommand")
	book.InstallTool("kafka-features.sh", "FeatureCommand")
	book.InstallTool("kafka-cluster.sh", "ClusterTool")
	book.Set("BOOTSTRAP", brokers[0].Address)
	harness.Answer(t, "", []string{"status", "-b", brokers[0].Address}, 3, "is a broker, and not controllerd")

	harness.Check(t, harness.CreateTopics(ctx, admin, 6, 2, "orders", "gone"))
	harness.Check(t, harness.DeleteTopics(ctx, admin, "gone"))
	ledger := &harness.Ledger{Topic: "orders"}
	harness.Check(t, ledger.Write(harness.Context(t), client, 1000))
	book.At("Before it happens").Run(0, `Completed updating default config`)
	harness.Check(t, harness.DeleteTopics(ctx, admin, "orders"))
	book.Set("TOPIC", "orders")
	book.At("A topic was deleted by mistake").Await(0, `User:ANONYMOUS.*its grace, which ends in`).Run(0, `orders`).Run(0, `Protected orders`)
	book.Set("TOPIC", "gone")
	book.Await(0, `topics create --partitions 6 --replication-factor 2 .*gone`)
	stop := ledger.Load(ctx, client)

	book.At("Add a broker").Run(0, q.ClusterID.String())
	harness.Check(t, brokers.Start(ctx))
	book.Await(0, `^3 +active`).Run(0, `rebalance is finished`)

	for _, broker := range brokers[1:] { // the first one stays up
		book.Set("BROKER", fmt.Sprint(broker.ID))
		book.At("Upgrade or restart brokers").Run(0, `safe to stop`)
		harness.Check(t, broker.Stop(ctx))
		harness.Check(t, brokers.Start(ctx))
	}
	book.Set("RELEASE", "4.4")
	book.Await(0, `\b0 under-replicated`).Run(0, `metadata.version was upgraded`)

	book.At("Remove a broker").Run(0, `drain of broker 3 is finished`)
	harness.Check(t, brokers[2].Stop(ctx))
	book.Run(0, `Broker 3 is no longer registered`)
	harness.Check(t, stop())
	ledger.Verify(t, brokers[:2])
}
