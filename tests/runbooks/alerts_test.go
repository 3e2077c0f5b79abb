//go:build kafka

package runbooks

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/tests/harness"
)

// onCall is an operator with one cluster, which gets into each kind of trouble in turn.
type onCall struct {
	*harness.Runbook
	t       *testing.T
	quorum  *harness.Quorum
	client  kmsg.Requestor
	brokers simbroker.Fleet
}

func TestTheRunbookOfEachAlert(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	client := q.Client()
	defer client.Close()
	o := onCall{Runbook: harness.OpenRunbook(t, "alerts.md", q), t: t, quorum: q, client: client}
	o.brokers = harness.StartSimBrokers(t, q, 3, simbroker.Config{Listen: "127.0.0.1:0", Release: "3.9"})
	o.InstallTool("kafka-leader-election.sh", "LeaderElectionCommand")

	o.onAHealthyQuorum()
	o.brokersFail()
	o.controllersFail()
	o.allDisksAreLost()
}

func (o onCall) onAHealthyQuorum() {
	o.At("ControllerdSecondQuorum").Run(0, `node \d+ leads`)
	o.At("ControllerdSlowDisk").Run(0, `node \d+ leads`).Run(0, `Node \d+ leads`)
	o.At("ControllerdLeaderFlapping").Await(0, `is active.*is active.*leads`)
	o.At("ControllerdFault").Run(0, `Saved cluster`)
	o.At("ControllerdBackupOld").Run(0, `Saved cluster .* in by-hand.backup`)

	o.Set("NODE", "3003")
	o.At("ControllerdVoterLost").Run(0, `^3003 `).Run(0, `Removed node 3003`)
	o.At("ControllerdFewerVoters").Await(0, `^3003 +observer +in sync`)
	o.At("ControllerdVotersDiffer").Await(0, "run `controllerd quorum add 3003`").Run(0, `Added node 3003`)
}

func (o onCall) brokersFail() {
	ctx := harness.Context(o.t)
	orders := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{{
		Topic: "orders", NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{2, 3}}},
		Configs:           []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: new("2")}},
	}}}
	_, err := orders.RequestWith(ctx, o.client)
	harness.Check(o.t, err)
	harness.Check(o.t, harness.CreateTopics(ctx, o.client, 1, 3, "doomed"))
	o.Set("TOPIC", "orders")
	o.Set("PARTITION", "0")
	o.Set("BROKER", "2")
	o.Set("BOOTSTRAP", o.brokers[0].Address())

	o.brokers[0].PauseFetch()
	o.At("ControllerdBrokerNotFetching").Await(0, `^Broker lag +broker 1 last fetched`)
	o.brokers[0].ResumeFetch()

	harness.Check(o.t, o.brokers[1].Shutdown(ctx))
	o.At("ControllerdBrokerFenced").Await(0, `^2 +fenced.*broker 2 is shutting down`)
	o.At("ControllerdUnderReplicated").Run(0, `^orders .*^2 +fenced`)
	o.At("ControllerdUnderMinISR").Run(0, `^orders .*^2 +fenced`)

	harness.Check(o.t, o.brokers[2].Shutdown(ctx))
	harness.Check(o.t, o.brokers[1:2].Start(ctx))
	o.At("ControllerdOfflinePartitions").Await(0, `^orders .*leader 3 -> none`)
	harness.Check(o.t, harness.DeleteTopics(ctx, o.client, "doomed"))
	o.At("ControllerdDeletionStuck").Await(0, `broker 3 is fenced: start it, and keep its disks`)
	o.At("ControllerdOfflinePartitions").Skip().Run(0, `Successfully completed leader election`)
	o.At("ControllerdUncleanElection").Await(0, `orders-0`)
	o.At("ControllerdDeletionStuck").Await(0, `unregister .* --id 3`)

	_, err = (&kmsg.UnregisterBrokerRequest{BrokerID: 3}).RequestWith(ctx, o.client)
	harness.Check(o.t, err)
	logDir := o.t.TempDir()
	harness.Check(o.t, datadir.Format(logDir, o.quorum.ClusterID.String(), 2, uuid.New()))
	o.Set("LOG_DIRS", logDir)
	o.Set("BROKER", "3")
	o.At("ControllerdReplicasLeftBehind").Await(0, `Broker 3 may have kept 1 replica of doomed`)
	o.Run(0, `No log has been set aside`).Run(0, `and no longer is`)
}

func (o onCall) controllersFail() {
	nodes := o.quorum.Nodes
	nodes[0].Kill()
	o.At("ControllerdNodeDown").Await(0, `^3001 +voter +out of sync`)
	o.At("ControllerdMemberBehind").Run(0, `^3001 +voter +out of sync`)

	nodes[1].Kill()
	o.Set("SETTINGS", nodes[2].SettingsFile(o.t))
	o.At("ControllerdNodeNotReady").Await(1, `an election needs 2 of the 3 voters`)
	o.At("ControllerdNoLeader").Await(3, fmt.Sprintf(`node 3001 at %s is not running`, nodes[0].Address))

	nodes[2].Kill()
	o.At("ControllerdAllNodesDown").Run(3, `no controller answered.*nothing is listening at `+nodes[2].Address)
}

func (o onCall) allDisksAreLost() {
	for _, n := range o.quorum.Nodes {
		harness.Check(o.t, n.Wipe())
	}
	harness.Check(o.t, o.quorum.Start(o.t.Context()))
	o.At("ControllerdBrokerRefused").Await(0, `^Broker 1 at .* is refused`)
}
