package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestStartUpNamesWhatStopsIt(t *testing.T) {
	t.Parallel()
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1})
	n := q.Nodes[0]
	mustRefuse := func(want string, overrides ...string) {
		t.Helper()
		args := append([]string{}, n.Args[1:]...)
		for _, override := range overrides {
			args = append(args, "--override", override)
		}
		out, err := exec.CommandContext(harness.Context(t), n.Args[0], args...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("with %v: got %v and %q, want a failure that says %q", overrides, err, out, want)
		}
	}
	mustRefuse("in use by another")
	harness.Check(t, n.Stop(t.Context()))
	mustRefuse("belongs elsewhere", "cluster.id=another")
	mustRefuse("belongs elsewhere", "node.id=7", "controller.quorum.voters=7@"+n.Address)
	mustRefuse("process.roles", "process.roles=broker,controller")
	mustRefuse("broker.session.timeout.ms", "broker.session.timeout.ms=soon")
	mustRefuse("create.topic.policy.class.name", "create.topic.policy.class.name=com.example.Policy")
	harness.Check(t, q.Start(t.Context())) // none of that has harmed the directory
}

func TestReadinessNamesMissingFounders(t *testing.T) {
	t.Parallel()
	q := harness.PrepareQuorum(t, harness.QuorumConfig{})
	harness.Check(t, q.Nodes[0].Start(t.Context()))
	harness.Check(t, q.Nodes[1].Start(t.Context()))
	harness.Eventually(t, func(ctx context.Context) error {
		if _, err := q.Nodes[0].Get(ctx, "/healthz"); err != nil {
			return err
		}
		if reason, err := q.Nodes[0].Get(ctx, "/readyz"); err == nil || !strings.Contains(reason, "3003") || strings.Contains(reason, "3002") {
			return fmt.Errorf("/readyz says %q, and should name node 3003 alone", reason)
		}
		return nil
	})
	harness.Check(t, q.Start(t.Context()))
}

// startFromEnvironment runs a node with no file, as Kafka's image would.
func startFromEnvironment(t *testing.T, dir, address string, args ...string) (*harness.Node, func(pattern string) string) {
	t.Helper()
	binary, err := harness.Binary()
	harness.Check(t, err)
	http, err := harness.FreeAddress()
	harness.Check(t, err)
	program := &child.Program{
		Name: "controllerd", Args: append([]string{binary, "serve"}, args...), LogPath: filepath.Join(t.TempDir(), "log"),
		Env: []string{
			"KAFKA_NODE_ID=1", "KAFKA_PROCESS_ROLES=controller", "KAFKA_CONTROLLER_LISTENER_NAMES=CONTROLLER",
			"KAFKA_LISTENERS=CONTROLLER://" + address, "KAFKA_CONTROLLER_QUORUM_BOOTSTRAP_SERVERS=" + address,
			"KAFKA_LOG_DIRS=" + dir, "KAFKA_HTTP_LISTENER=" + http, "KAFKA_LOG_JSON=true",
		},
	}
	harness.Check(t, program.Start())
	t.Cleanup(program.Kill)
	return &harness.Node{Program: program, HTTP: http}, func(pattern string) (match string) {
		t.Helper()
		harness.Eventually(t, func(context.Context) error {
			match = regexp.MustCompile(pattern).FindString(program.Log())
			if match == "" {
				return fmt.Errorf("the log lacks %s:\n%s", pattern, program.Log())
			}
			return nil
		})
		return match
	}
}

func TestNodeWithOnlyBootstrapServers(t *testing.T) {
	t.Parallel()
	address, err := harness.FreeAddress()
	harness.Check(t, err)
	dir := t.TempDir()

	n, logged := startFromEnvironment(t, dir, address)
	logged(`waiting to join`)
	if reason, err := n.Get(t.Context(), "/readyz"); err == nil || !strings.Contains(reason, "waiting to join") {
		t.Errorf("/readyz says %q", reason)
	}
	harness.Check(t, n.Stop(t.Context()))

	const clusterID = `"cluster_id":"[\w-]{22}"`
	n, logged = startFromEnvironment(t, dir, address, "--standalone")
	generated := logged(clusterID)
	harness.Check(t, n.AwaitReady(t.Context()))
	harness.Check(t, n.Stop(t.Context()))

	n, logged = startFromEnvironment(t, dir, address)
	if kept := logged(clusterID); kept != generated {
		t.Errorf("the node generated %s, and restarted with %s", generated, kept)
	}
	harness.Check(t, n.AwaitReady(t.Context()))
	harness.Check(t, filepath.Walk(filepath.Join(dir, "controllerd"), func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))
}
