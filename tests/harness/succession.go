package harness

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/child"
)

// PrepareSuccessor lays out a quorum with q's ids, addresses, settings and
// directories: of a Kafka release, or of controllerd if kraft is empty.
func (q *Quorum) PrepareSuccessor(t testing.TB, kraft string) *Quorum {
	t.Helper()
	next := PrepareQuorum(t, QuorumConfig{Size: len(q.Nodes), ClusterID: q.ClusterID, KRaft: kraft, Dialer: q.config.Dialer})
	next.Voters = q.Voters
	for i, n := range next.Nodes {
		old := q.Nodes[i]
		n.Address, n.DataDir, n.Properties = old.Address, old.DataDir, old.Properties.With(nil)
		delete(n.Properties, "http.listener")
		if kraft == "" {
			n.Properties["http.listener"] = n.HTTP
		}
	}
	return next
}

// SettingsFile writes the node's properties, and returns where.
func (n *Node) SettingsFile(t testing.TB) string {
	t.Helper()
	path := filepath.Join(n.dir, "controller.properties")
	Check(t, n.Properties.WriteFile(path))
	return path
}

// Answer runs controllerd with what an operator types, and fails the test unless
// it ends with an exit code and has printed every phrase.
func Answer(t testing.TB, typed string, args []string, exit int, phrases ...string) string {
	t.Helper()
	binary, err := Binary()
	Check(t, err)
	var output strings.Builder
	command := exec.CommandContext(Context(t), binary, args...)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(typed), &output, &output
	err = child.Run(command)
	t.Logf("controllerd %s\n%s", strings.Join(args, " "), &output)
	if command.ProcessState.ExitCode() != exit {
		t.Fatalf("it ended with %v, want exit code %d", err, exit)
	}
	for _, phrase := range phrases {
		if !strings.Contains(output.String(), phrase) {
			t.Fatalf("it did not print %q", phrase)
		}
	}
	return output.String()
}

// AwaitLog waits until a node has logged a phrase.
func AwaitLog(t testing.TB, n *Node, phrase string) {
	t.Helper()
	Eventually(t, func(context.Context) error {
		if !strings.Contains(n.Log(), phrase) {
			return fmt.Errorf("%s has not logged %q", n.Name, phrase)
		}
		return nil
	})
}
