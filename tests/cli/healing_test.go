package cli

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/tests/harness"
)

// alone returns the settings with which a node founds a quorum of its own.
func alone(n *harness.Node) harness.Properties {
	return n.Properties.With(stockkafka.Voters{n.ID: n.Address}.Static())
}

func TestAnEmptySecondQuorumGivesWayWithoutARestart(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	u, founder := userOf(t, q.Addresses()...), q.Nodes[0]
	first := askJSON[adminapi.Status](u, "status").QuorumID
	q.Kill()
	harness.Check(t, founder.Wipe())
	founder.Properties = alone(founder)
	harness.Check(t, founder.Start(t.Context()))
	harness.Check(t, founder.AwaitReady(t.Context()))
	if second := askJSON[adminapi.Status](u, "status").QuorumID; second == first {
		t.Fatalf("both quorums have id %q", first)
	}

	harness.Check(t, q.Launch(t.Context()))
	u.awaitVoters(3)
	if got := askJSON[adminapi.Status](userOf(t, founder.Address), "status").QuorumID; got != first {
		t.Errorf("the founder is in quorum %s, want %s", got, first)
	}
	if !strings.Contains(founder.Log(), "set this node's Raft data aside") {
		t.Errorf("the founder does not say what it did:\n%s", founder.Log())
	}
}

func TestACommandTalksToOneQuorum(t *testing.T) {
	t.Parallel()
	a := harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	b := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, ClusterID: a.ClusterID})
	connection := cli.Connection{Bootstrap: a.Nodes[0].Address + "," + b.Nodes[0].Address}
	c, err := connection.Open(harness.Context(t))
	harness.Check(t, err)
	defer c.Close()
	for _, address := range c.Addresses {
		_, err := cli.CallNode(harness.Context(t), c, address, adminapi.QuorumCommand, adminapi.None{})
		if refused := err != nil && strings.Contains(err.Error(), "this command talks to quorum"); refused == (address == c.Contact) {
			t.Errorf("with contact %s, asking %s gave: %v", c.Contact, address, err)
		}
	}
}

func TestVotersThatTheSettingsNameInVainAreReported(t *testing.T) {
	t.Parallel()
	q := harness.PrepareQuorum(t, harness.QuorumConfig{Size: 2})
	founder, observer := q.Nodes[0], q.Nodes[1]
	founder.Properties = alone(founder)
	harness.Check(t, q.Start(t.Context()))
	u := userOf(t, founder.Address)
	u.await(0, "^Warning: Node 3002 is among the configured voters but has no vote; run `controllerd quorum add 3002`", "status")
	if missing, err := observer.Metric(t.Context(), "controllerd_raft_voters_missing"); missing != 1 {
		t.Errorf("the metric is %v, %v", missing, err)
	}
	u.expect(0, "Added node", "quorum", "add", 3002)
	u.await(0, "^Warning: Node 3002 votes but is not among the configured voters", "status")
}

func TestServeOutlivesAHangUpAndTheReaderOfItsLog(t *testing.T) {
	t.Parallel()
	address, err := harness.FreeAddress()
	harness.Check(t, err)
	u := userOf(t, address)
	serve := u.command("serve", "--standalone", "--override", "node.id=1", "--override", "listeners=CONTROLLER://"+address,
		"--override", "http.listener=", "--override", "log.dirs="+filepath.Join(t.TempDir(), "data"))
	reader, log, err := os.Pipe()
	harness.Check(t, err)
	serve.Stderr = log
	harness.Check(t, errors.Join(reader.Close(), serve.Start(), log.Close()))
	u.await(0, "node 1 leads", "status")
	harness.Check(t, serve.Process.Signal(syscall.SIGHUP))
	u.expect(0, "node 1 leads", "status")
	harness.Check(t, errors.Join(serve.Process.Signal(syscall.SIGTERM), serve.Wait()))
}
