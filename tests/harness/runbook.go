package harness

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Runbook runs the shell blocks of a page of the manual as they are written. The test fails if one is left out.
type Runbook struct {
	t         testing.TB
	blocks    map[string][]string // by heading
	done      map[string]int      // how many of a heading's blocks have been run
	dir       string              // on the PATH, and the working directory
	variables []string

	heading string
	next    int
}

var headingOrBlock = regexp.MustCompile("(?ms)^#+ ([^\n]*)$|^ *```sh\n(.*?)^ *```")

// OpenRunbook reads a page in docs, for a test in a folder of tests. Its commands will talk to q.
func OpenRunbook(t testing.TB, page string, q *Quorum) *Runbook {
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
	Check(t, err)
	r := &Runbook{t: t, blocks: map[string][]string{}, done: map[string]int{}, dir: t.TempDir()}
	for _, match := range headingOrBlock.FindAllStringSubmatch(string(text), -1) {
		if match[1] != "" {
			r.heading = match[1]
		} else {
			r.blocks[r.heading] = append(r.blocks[r.heading], match[2])
		}
	}
	binary, err := Binary()
	Check(t, err)
	r.Install("controllerd", binary)
	r.Set("PATH", r.dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	r.UseQuorum(q)
	t.Cleanup(func() {
		for heading, blocks := range r.blocks {
			if !t.Failed() && r.done[heading] < len(blocks) {
				t.Errorf("under %q in %s, this was not run:\n%s", heading, page, blocks[r.done[heading]])
			}
		}
	})
	return r
}

// UseQuorum points the commands at a quorum.
func (r *Runbook) UseQuorum(q *Quorum) {
	r.Set("CONTROLLERD_BOOTSTRAP_CONTROLLER", strings.Join(q.Addresses(), ","))
}

// Set gives a variable its value for the blocks that follow.
func (r *Runbook) Set(name, value string) { r.variables = append(r.variables, name+"="+value) }

// Install puts a command on the blocks' PATH.
func (r *Runbook) Install(name string, commandLine ...string) {
	script := "#!/bin/sh\nexec '" + strings.Join(commandLine, "' '") + "' \"$@\"\n"
	Check(r.t, os.WriteFile(filepath.Join(r.dir, name), []byte(script), 0o700))
}

// InstallTool installs one of Kafka's scripts, given its main class.
func (r *Runbook) InstallTool(script, tool string) {
	kafka, err := Kafka(LatestKafka)
	Check(r.t, err)
	cmd, err := kafka.Command(r.t.Context(), tool)
	Check(r.t, err)
	r.Install(script, cmd.Args...)
}

// At goes to the first block under a heading.
func (r *Runbook) At(heading string) *Runbook {
	r.heading, r.next = heading, 0
	return r
}

// Skip passes over a block that has been run before.
func (r *Runbook) Skip() *Runbook {
	r.t.Helper()
	if r.next++; r.next > r.done[r.heading] {
		r.t.Fatalf("block %d under %q has not been run", r.next, r.heading)
	}
	return r
}

// Run runs the next block once, and says yes if it asks. It must end with an exit code, and print what matches a pattern.
func (r *Runbook) Run(exit int, pattern string) *Runbook {
	r.t.Helper()
	Check(r.t, r.try(Context(r.t), r.take(), exit, pattern))
	return r
}

// Await is Run for a block that only looks, and is repeated until it ends as expected.
func (r *Runbook) Await(exit int, pattern string) *Runbook {
	r.t.Helper()
	block := r.take()
	Eventually(r.t, func(ctx context.Context) error { return r.try(ctx, block, exit, pattern) })
	return r
}

func (r *Runbook) take() string {
	r.t.Helper()
	if r.next >= len(r.blocks[r.heading]) {
		r.t.Fatalf("there is no block %d under %q", r.next+1, r.heading)
	}
	r.next++
	r.done[r.heading] = max(r.done[r.heading], r.next)
	return r.blocks[r.heading][r.next-1]
}

func (r *Runbook) try(ctx context.Context, block string, exit int, pattern string) error {
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", block)
	cmd.Dir, cmd.Env, cmd.Stdin = r.dir, r.variables, strings.NewReader("yes\n")
	output, _ := cmd.CombinedOutput() // the exit code tells
	if got := cmd.ProcessState.ExitCode(); got != exit || !regexp.MustCompile("(?ms)"+pattern).Match(output) {
		return fmt.Errorf("under %q,\n%sshould exit with %d and print %#q, but exited with %d:\n%s", r.heading, block, exit, pattern, got, output)
	}
	r.t.Logf("%s%s", block, output)
	return nil
}
