//go:build upgrade

package upgrade

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestRollingUpgrade(t *testing.T) {
	t.Parallel()
	released, current := builds(t)
	c := startCluster(t, released, released, released)
	first, second, third := c.Nodes[0], c.Nodes[1], c.Nodes[2]
	stop := c.load()
	step := func(name string, do func()) {
		t.Log(name)
		do()
		c.checkWrites()
	}
	c.checkWrites()

	step("the new build starts from the old one's snapshot, and follows it", func() {
		c.snapshot(first)
		c.swap(first, current)
		c.mustHaveLoadedSnapshot(first)
		c.lead(second)
		c.reregister()
		c.awaitFormat(first, 1, second, third)
		c.mustNotFinalize(current, "upgrade every node")
	})
	step("an old leader sends its snapshot to an empty new node", func() {
		c.snapshot(second)
		c.replaceDisk(first, current)
	})
	step("the new build leads old followers", func() {
		c.lead(first)
		c.reregister()
		c.mustNotFinalize(current, fmt.Sprint("node ", second.ID), fmt.Sprint("node ", third.ID), harness.ReleasedCommit[:7])
	})
	step("a new leader sends its snapshot to an empty old node", func() {
		c.snapshot(first)
		c.replaceDisk(third, released)
	})
	step("that node leads with what it was sent", func() {
		c.lead(third)
		c.reregister()
	})
	step("every node is upgraded, and the format stays", func() {
		c.swap(second, current)
		c.awaitFormat(second, 1, third)
		c.swap(third, current)
		c.awaitFormat(third, 1)
		c.reregister()
	})
	step("a node goes back, starts from the new build's snapshot, and leads", func() {
		c.snapshot(second)
		c.lead(first)
		harness.Check(t, second.Stop(t.Context()))
		c.mustNotFinalize(current, fmt.Sprint("node ", second.ID, " is down"))
		c.swap(second, released)
		c.mustHaveLoadedSnapshot(second)
		c.awaitFormat(first, 1, second)
		c.mustNotFinalize(current, fmt.Sprint("node ", second.ID))
		c.lead(second)
		c.reregister()
	})
	step("it comes forward, and the format rises", func() {
		c.swap(second, current)
		c.awaitFormat(second, 1)
		current.run(t, c.command("topics", "create", "guarded")...)
		_, err := current.try(harness.Context(t), c.command("topics", "protect", "guarded")...)
		mustMention(t, err, "needs format 2", "controllerd quorum finalize")
		c.finalize(current)
		current.run(t, c.command("topics", "protect", "guarded")...)
		c.reregister()
	})
	step("the old build refuses a finalized directory, stopped cleanly or not", func() {
		harness.Check(t, third.Stop(t.Context()))
		c.mustRefuseDirectory(third, released)
		c.swap(third, current)
		first.Kill()
		c.mustRefuseDirectory(first, released)
		c.swap(first, current)
	})
	step("the format outlives snapshots and a lost disk", func() {
		c.lead(first)
		c.snapshot(c.Nodes...)
		c.replaceDisk(second, current)
		c.lead(second)
		c.awaitFormat(second, 2)
		harness.Check(t, second.Stop(t.Context()))
		c.mustRefuseDirectory(second, released)
		c.swap(second, current)
	})
	stop()
	harness.Check(t, c.Stop(t.Context()))
	harness.Check(t, c.Start(t.Context()))
	c.mustHave(c.written())
	c.awaitFormat(first, 2)
	t.Logf("%d writes were acknowledged", len(c.written()))
}

func TestANewQuorumStartsAtTheNewestFormatThatItsFoundersRead(t *testing.T) {
	t.Parallel()
	released, current := builds(t)
	c := startCluster(t, current, current, current)
	c.awaitFormat(c.Nodes[0], 2)

	for old := range 3 { // the founders have different parts in forming a quorum
		founders := []build{current, current, current}
		founders[old] = released
		c := startCluster(t, founders...)
		c.awaitFormat(c.Nodes[(old+1)%3], 1, c.Nodes[old])
		c.lead(c.Nodes[old])
		c.reregister()
		c.brokers.Kill()
		c.Kill()
	}
}

func TestAnOldNodeCannotJoinAFinalizedQuorum(t *testing.T) {
	t.Parallel()
	released, current := builds(t)
	c := startCluster(t, current, current, current)
	c.load()
	n := c.Nodes[2]
	harness.Check(t, n.Wipe())
	n.Binary = string(released)
	harness.Check(t, n.Start(t.Context()))
	harness.Eventually(t, func(ctx context.Context) error {
		reason, err := n.Get(ctx, "/readyz")
		if err == nil {
			t.Fatal("the old node is ready")
		}
		if !strings.Contains(reason, "format 2") {
			return fmt.Errorf("it does not say that the format keeps it out: %w", err)
		}
		return nil
	})
	c.checkWrites()
	c.swap(n, current)
}

// TestBackupsCrossReleases takes each backup from a quorum that the old build founded.
func TestBackupsCrossReleases(t *testing.T) {
	t.Parallel()
	released, current := builds(t)
	c := startCluster(t, released)
	topics := harness.Names("kept", 20)
	harness.Check(t, harness.CreateTopics(harness.Context(t), c.client, 2, 2, topics...))
	backUp := func(b build) string {
		file := filepath.Join(t.TempDir(), "backup")
		b.run(t, c.command("backup", file)...)
		return file
	}
	restore := func(file string, b build) *cluster {
		restored := prepareCluster(t, harness.QuorumConfig{ClusterID: c.ClusterID}, b)
		b.run(t, "restore", restored.Nodes[0].SettingsFile(t), "--from", file, "--unchecked", "--yes")
		harness.Check(t, restored.Start(t.Context()))
		restored.brokers = harness.StartSimBrokers(t, restored.Quorum, 1, simbroker.Config{ID: 50})
		restored.mustHave(topics)
		return restored
	}

	restored := restore(backUp(released), current)
	restored.awaitFormat(restored.Nodes[0], 2) // it is a new quorum

	c.swap(c.Nodes[0], current)
	c.reregister()
	restore(backUp(current), released)

	c.finalize(current)
	file := backUp(current)
	restore(file, current)
	empty := prepareCluster(t, harness.QuorumConfig{ClusterID: c.ClusterID}, released).Nodes[0]
	_, err := released.try(harness.Context(t), "restore", empty.SettingsFile(t), "--from", file, "--unchecked", "--yes")
	mustMention(t, err, "format 2")
	_, err = released.try(harness.Context(t), c.command("backup", filepath.Join(t.TempDir(), "backup"))...)
	mustMention(t, err, "format 2") // it cannot check what it was sent
}

// replaceDisk brings a node back empty, when the leader's log no longer reaches back to the start.
func (c *cluster) replaceDisk(n *harness.Node, b build) {
	c.t.Helper()
	harness.Check(c.t, n.Wipe())
	c.swap(n, b)
	c.mustHaveLoadedSnapshot(n)
}

func (c *cluster) finalize(b build) {
	c.t.Helper()
	if output := b.run(c.t, c.command("quorum", "finalize")...); !strings.Contains(output, "from 1 to 2") {
		c.t.Fatalf("finalize printed %q", output)
	}
	for _, n := range c.Nodes {
		c.awaitFormat(n, 2)
	}
}

func (c *cluster) mustNotFinalize(b build, phrases ...string) {
	c.t.Helper()
	_, err := b.try(harness.Context(c.t), c.command("quorum", "finalize")...)
	mustMention(c.t, err, phrases...)
}

func mustMention(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Fatalf("got %v, want an error that says %q", err, phrase)
		}
	}
	t.Log(err)
}

// awaitFormat waits until a node of the new build shows a format, and the nodes that hold it back, in every place.
func (c *cluster) awaitFormat(n *harness.Node, format int, behind ...*harness.Node) {
	c.t.Helper()
	want := &adminapi.Format{Current: format, Newest: 2, CanFinalize: format < 2 && len(behind) == 0}
	for _, old := range behind {
		want.Behind = append(want.Behind, old.ID)
	}
	harness.Eventually(c.t, func(ctx context.Context) error {
		for _, path := range []string{"/v1/status", "/v1/quorum"} {
			var view struct{ Format *adminapi.Format }
			if err := get(ctx, n, path, &view); err != nil {
				return err
			}
			if diff := cmp.Diff(want, view.Format, cmpopts.EquateEmpty()); diff != "" {
				return fmt.Errorf("%s of node %d (-want +got):\n%s", path, n.ID, diff)
			}
		}
		metrics, err := n.Metrics(ctx)
		if err != nil {
			return err
		}
		canFinalize, shown := metrics["controllerd_format_can_finalize"]
		if metrics["controllerd_format"] != float64(format) || !shown || (canFinalize == 1) != want.CanFinalize {
			return fmt.Errorf("node %d has the metrics %v and %v, want %+v", n.ID, metrics["controllerd_format"], canFinalize, want)
		}
		return c.checkPrinted(ctx, build(n.Binary), want)
	})
}

// checkPrinted looks at what an operator reads, which the leader supplies if its build can.
func (c *cluster) checkPrinted(ctx context.Context, b build, format *adminapi.Format) error {
	want := fmt.Sprint(format.Current, ", the newest")
	switch {
	case slices.Contains(format.Behind, harness.Leader(c.t, c.Quorum).ID):
		return nil
	case format.CanFinalize:
		want = "`controllerd quorum finalize` raises it"
	case len(format.Behind) > 0:
		want = fmt.Sprint("once these nodes are upgraded: ", format.Behind[0])
	}
	for _, command := range []string{"status", "quorum"} {
		output, err := b.try(ctx, c.command(command)...)
		if err != nil {
			return err
		}
		if !strings.Contains(output, want) {
			return fmt.Errorf("%s does not say %q:\n%s", command, want, output)
		}
	}
	return nil
}

// mustRefuseDirectory runs a build on a stopped node's data.
func (c *cluster) mustRefuseDirectory(n *harness.Node, b build) {
	c.t.Helper()
	before := digests(c.t, n.DataDir)
	_, err := b.try(harness.Context(c.t), "serve", n.SettingsFile(c.t))
	mustMention(c.t, err, "exit status 1", "has format 2, and this release reads format 1")
	if diff := cmp.Diff(before, digests(c.t, n.DataDir)); diff != "" {
		c.t.Fatalf("the directory has changed (-before +after):\n%s", diff)
	}
}

func digests(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	harness.Check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(os.DirFS(dir), path)
		files[path] = fmt.Sprintf("%x", sha256.Sum256(content))
		return err
	}))
	return files
}
