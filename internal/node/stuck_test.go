package node_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/tests/harness"
)

// startQuorum runs a quorum in this process, and returns its nodes with the leader first.
func startQuorum(t *testing.T, size int) (nodes []*node.Node) {
	var addresses, voters []string
	for id := range size {
		address, err := harness.FreeAddress()
		harness.Check(t, err)
		addresses, voters = append(addresses, address), append(voters, fmt.Sprintf("%d@%s", id, address))
	}
	for id, address := range addresses {
		cfg, err := settings.Load(settings.Sources{Overrides: []string{
			fmt.Sprint("node.id=", id), "listeners=CONTROLLER://" + address, "controller.quorum.voters=" + strings.Join(voters, ","),
			"log.dirs=" + t.TempDir(), "http.listener=",
		}})
		harness.Check(t, err)
		n, err := node.Start(cfg, node.Options{Loggers: logging.New(io.Discard, hclog.Off, false)})
		harness.Check(t, err)
		t.Cleanup(func() { harness.Check(t, n.Close()) })
		nodes = append(nodes, n)
	}
	harness.Eventually(t, func(context.Context) (unready error) {
		for i, n := range nodes {
			if n.Controller.Leader() != nil {
				nodes[0], nodes[i] = n, nodes[0]
			}
			unready = errors.Join(unready, n.Controller.Ready())
		}
		return unready
	})
	return nodes
}

// jam holds a node's writer in one decision, until the function that it returns is called.
func jam(t *testing.T, n *node.Node) (outcome <-chan error, free func()) {
	leader, err := n.Controller.Await(t.Context())
	harness.Check(t, err)
	entered, freed, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	free = sync.OnceFunc(func() { close(freed) })
	t.Cleanup(free)
	go func() {
		done <- leader.Do(core.Once(func(*core.Core, *metadata.Draft) {
			close(entered)
			<-freed
		}))
	}()
	<-entered
	return done, free
}

func awaitReadiness(t *testing.T, n *node.Node, want string) {
	t.Helper()
	harness.Eventually(t, func(context.Context) error {
		if got := fmt.Sprint(n.Controller.Ready()); !strings.Contains(got, want) {
			return fmt.Errorf("readiness is %q, want %q", got, want)
		}
		return nil
	})
}

func TestALeaderWhoseWriterIsStuckHandsOver(t *testing.T) {
	t.Parallel()
	nodes := startQuorum(t, 3)
	outcome, free := jam(t, nodes[0])
	if err := <-outcome; !errors.Is(err, kerr.NotController) {
		t.Errorf("the stuck request ended in %v", err)
	}
	awaitReadiness(t, nodes[0], "writer is stuck")
	harness.Eventually(t, func(context.Context) error {
		if leader := cmp.Or(nodes[1].Controller.Leader(), nodes[2].Controller.Leader()); leader != nil {
			return leader.Do(core.Barrier)
		}
		return errors.New("no other node leads")
	})
	free()
	awaitReadiness(t, nodes[0], "<nil>")
}

func TestALoneVoterWhoseWriterIsStuckSaysSoAndGoesOn(t *testing.T) {
	t.Parallel()
	n := startQuorum(t, 1)[0]
	outcome, free := jam(t, n)
	awaitReadiness(t, n, "writer is stuck")
	free()
	harness.Check(t, <-outcome)
	awaitReadiness(t, n, "<nil>")
}
