//go:build upgrade

package upgrade

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/tests/harness"
)

// TestEachCLIWorksWithEachQuorum holds every pairing against the released one: the
// commands end alike, and what they print as JSON has the same fields or more.
func TestEachCLIWorksWithEachQuorum(t *testing.T) {
	t.Parallel()
	released, current := builds(t)
	want := operate(t, released, released)
	for name, pair := range map[string][2]build{
		"old CLI on new quorum": {released, current}, "new CLI on old quorum": {current, released}, "both new": {current, current},
	} {
		t.Run(name, func(t *testing.T) { mustKeep(t, want, operate(t, pair[0], pair[1])) })
	}
}

// operate runs the released commands and asks the released routes, and returns
// the names of the fields and metrics that it has seen.
func operate(t *testing.T, cli, server build) names {
	released, _ := builds(t)
	c := startCluster(t, released, released, released) // and so at format 1, whose backups both builds can check
	for _, n := range c.Nodes {
		if server != released {
			c.swap(n, server)
		}
	}
	defer c.Kill()
	defer c.brokers.Kill()
	c.lead(c.Nodes[0])
	seen := names{}
	run := func(line string, args ...string) {
		t.Helper()
		seen.addJSON(t, line, cli.run(t, c.command(append(strings.Fields(line), append(args, "--json")...)...)...))
	}
	run("topics create kept gone blocked --partitions 2 --replication-factor 3 --config retention.ms=60000")
	run("topics delete gone")
	cli.run(t, c.command("deletions", "--wait")...)
	harness.Check(t, c.brokers[2].Shutdown(harness.Context(t)))
	run("topics delete blocked")
	harness.AwaitGauges(t, c.Quorum, "0/0/1/2")
	for _, line := range []string{
		"status", "quorum", "brokers", "topics list", "topics describe kept", "deletions", "deletions blocked", "deletions --history",
	} {
		run(line)
		cli.run(t, c.command(strings.Fields(line)...)...)
	}
	seen.addHTTP(t, harness.Leader(t, c.Quorum))

	// Simulated brokers answer no survey, so whether a topic is used is unknown.
	cli.run(t, c.command("topics", "idle")...)
	_, err := cli.try(harness.Context(t), c.command("topics", "close", "kept")...)
	mustMention(t, err, "is in use is unknown")
	cli.run(t, c.command("topics", "reopen", "kept")...)

	run("backup", filepath.Join(t.TempDir(), "backup"))
	last := c.Nodes[2]
	run("quorum safe-to-stop", fmt.Sprint(last.ID))
	run("quorum transfer", fmt.Sprint(c.Nodes[1].ID))
	run("quorum remove", fmt.Sprint(last.ID))
	run("quorum add", fmt.Sprint(last.ID))
	cli.run(t, "health", c.Nodes[1].SettingsFile(t))
	if server != released {
		c.finalize(server)
		for _, line := range []string{"status", "quorum", "brokers", "topics create late", "topics describe late", "topics delete late"} {
			cli.run(t, c.command(strings.Fields(line)...)...)
		}
	}
	seen.addJSON(t, "config check", cli.run(t, "config", "check", last.SettingsFile(t), "--json"))
	seen.addJSON(t, "version", cli.run(t, "version", "--json"))
	return seen
}

func (seen names) addHTTP(t *testing.T, n *harness.Node) {
	fetch := func(path string) string {
		body, err := n.Get(harness.Context(t), path)
		harness.Check(t, err)
		return body
	}
	for _, path := range []string{"/", "/healthz", "/readyz"} {
		fetch(path)
	}
	for _, path := range []string{
		"status", "quorum", "brokers", "isr", "deletions", "deletions/history", "reassignments", "topics", "topics/kept/partitions",
	} {
		seen.addJSON(t, "/v1/"+path, fetch("/v1/"+path))
	}
	fetch("/v1/deletions/trend") // these two fill as time goes by
	fetch("/v1/topics/inactive")
	for _, match := range regexp.MustCompile(`(?m)^# TYPE ((?:controllerd|kafka)_.*)$`).FindAllStringSubmatch(fetch("/metrics"), -1) {
		seen["metric "+match[1]] = true
	}
}

// addJSON adds the path of every field in a stream of JSON values.
func (seen names) addJSON(t *testing.T, source, text string) {
	t.Helper()
	for stream := json.NewDecoder(strings.NewReader(text)); stream.More(); {
		var value any
		harness.Check(t, stream.Decode(&value))
		seen.addFields(source+": ", value)
	}
}

func (seen names) addFields(path string, value any) {
	seen[path] = true
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			seen.addFields(path+"."+key, field)
		}
	case []any:
		for _, item := range value {
			seen.addFields(path+"[]", item)
		}
	}
}

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	t.Parallel()
	released, current := builds(t)
	want, have := names{}, names{}
	want.addUsage(t, released)
	have.addUsage(t, current)
	mustKeep(t, want, have)
}

var (
	flagInHelp    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[\w-]+)`)
	commandInHelp = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) +[A-Z]`)
)

// addUsage adds a command, its flags, and all that lies under it.
func (seen names) addUsage(t *testing.T, b build, command ...string) {
	line := strings.Join(command, " ")
	_, usage, _ := strings.Cut(b.run(t, append([]string{"help"}, command...)...), "Usage:")
	seen[line] = true
	for _, flag := range flagInHelp.FindAllStringSubmatch(usage, -1) {
		seen[line+" "+flag[2]] = true
		if flag[1] != "" {
			seen[line+" "+flag[1]+" for "+flag[2]] = true
		}
	}
	for _, sub := range commandInHelp.FindAllStringSubmatch(usage, -1) {
		seen.addUsage(t, b, slices.Concat(command, sub[1:])...)
	}
}
