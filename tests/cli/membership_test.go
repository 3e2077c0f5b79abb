package cli

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/tests/harness"
)

// join starts a new node that knows only where the first one is.
func join(t *testing.T, q *harness.Quorum) *harness.Node {
	n, err := q.AddNode()
	harness.Check(t, err)
	n.Properties["controller.quorum.bootstrap.servers"] = q.Nodes[0].Address
	harness.Check(t, n.Start(t.Context()))
	return n
}

func (u user) awaitVoters(count int) {
	u.Helper()
	u.await(0, fmt.Sprintf("%d of %[1]d voters in sync", count), "status")
}

// move restarts a node on another address, which only its own file names, and has it lead.
func (u user) move(n *harness.Node, voters stockkafka.Voters) {
	address, err := harness.FreeAddress()
	harness.Check(u, err)
	harness.Check(u, n.Stop(harness.Context(u)))
	voters[n.ID], n.Address = address, address
	n.Properties = n.Properties.With(voters.Static()).With(harness.Properties{"listeners": "CONTROLLER://" + address})
	harness.Check(u, n.Start(u.Context()))
	u.await(0, fmt.Sprintf(`^%d +\w+ +in sync .* %s `, n.ID, address), "quorum")
	u.expect(0, fmt.Sprintf("Node %d leads", n.ID), "quorum", "transfer", n.ID)
}

func TestThreeToFiveVotersAndBack(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	load := startLoad(t, q)
	join(t, q)
	join(t, q)
	u := userOf(t, q.Addresses()...)
	u.await(0, `^3004 +observer +in sync`, "quorum")
	u.expect(0, "voters are 3001,3002,3003,3004\\.", "quorum", "add", 3004)
	u.expect(0, "voters are 3001,3002,3003,3004,3005", "quorum", "add", 3005)
	u.expect(1, "already a voter", "quorum", "add", 3005)
	u.expect(3, "has not joined", "quorum", "add", 3009, "--timeout=1s")
	u.expect(2, "not a node id", "quorum", "remove", "x")

	// Brokers follow the leadership to a node that their settings do not name.
	u.expect(0, "Node 3005 leads", "quorum", "transfer", 3005)
	load.flows()
	for _, n := range q.Nodes[:2] {
		u.expect(0, "leads", "quorum", "transfer", n.ID)
		u.expect(0, "Removed node", "quorum", "remove", n.ID)
		load.flows()
		harness.Check(t, n.Stop(harness.Context(t)))
	}
	u.awaitVoters(3)
	u.expect(1, "not a voter", "quorum", "remove", 3001)

	u.expect(0, "Node 3004 leads", "quorum", "transfer", 3004)
	q.Nodes[2].Kill()
	u.await(1, "not safe to stop", "quorum", "safe-to-stop", 3005)
	u.expect(0, "is safe to stop", "quorum", "safe-to-stop", 3003)
	u.expect(1, "would lose its majority", "quorum", "remove", 3005)
	load.finish()
}

func TestAWipedVoterRejoins(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	u, load := userOf(t, q.Addresses()...), startLoad(t, q)
	before := askJSON[adminapi.Quorum](u, "quorum")
	wiped := harness.Leader(t, q)
	harness.Check(t, wiped.Wipe())
	load.flows()
	harness.Check(t, wiped.Start(t.Context()))
	harness.Check(t, wiped.AwaitReady(t.Context()))
	u.awaitVoters(3)
	i := wiped.ID - harness.FirstControllerID
	if after := askJSON[adminapi.Quorum](u, "quorum"); after.Nodes[i].DirectoryID == before.Nodes[i].DirectoryID {
		t.Errorf("the quorum still has the lost directory: %+v", after.Nodes[i])
	}
	q.Nodes[(i+1)%3].Kill() // from here on nothing commits without its vote
	load.finish()
}

func TestAddressesChangeAndNamesDoNotResolve(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	u, load, moved := userOf(t, q.Addresses()[:2]...), startLoad(t, q), q.Nodes[2]
	voters := maps.Clone(q.Voters)
	voters[3002] = "gone..invalid:9093" // with its empty label, the name fails without a query
	u.move(moved, voters)
	load.flows()
	q.Nodes[0].Kill() // the majority is now the moved node and the one whose name it cannot resolve
	load.finish()
}

func TestRollingUpgrade(t *testing.T) {
	t.Parallel()
	next := filepath.Join(t.TempDir(), "controllerd")
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -X main.version=v99.0.0", "-o", next, "../../cmd/controllerd")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	q := harness.StartQuorum(t, harness.QuorumConfig{})
	u, load := userOf(t, q.Addresses()...), startLoad(t, q)
	for _, n := range q.Nodes {
		u.await(0, "is safe to stop", "quorum", "safe-to-stop", n.ID)
		harness.Check(t, n.Stop(harness.Context(t)))
		load.flows()
		n.Binary = next
		harness.Check(t, n.Start(t.Context()))
		u.await(0, fmt.Sprintf(`^%d +\w+ +in sync .* v99.0.0 `, n.ID), "quorum")
	}
	load.finish()
}
