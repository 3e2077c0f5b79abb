package cli

import (
	"bytes"
	"context"
	"encoding/json"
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

// user runs commands in an environment that names a cluster.
type user struct {
	*testing.T
	env []string
}

func userOf(t *testing.T, addresses ...string) user {
	return user{t, []string{"CONTROLLERD_BOOTSTRAP_CONTROLLER=" + strings.Join(addresses, ",")}}
}

func (u user) command(args ...any) *exec.Cmd {
	binary, err := harness.Binary()
	harness.Check(u, err)
	cmd := exec.CommandContext(harness.Context(u), binary)
	for _, arg := range args {
		cmd.Args = append(cmd.Args, fmt.Sprint(arg))
	}
	cmd.Env = u.env
	return cmd
}

// try returns what a command printed, or an error unless it exits with a code and its output matches a pattern.
func (u user) try(code int, pattern string, args ...any) (string, error) {
	cmd := u.command(args...)
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != code || !regexp.MustCompile("(?m)"+pattern).Match(output) {
		return "", fmt.Errorf("%v should exit with %d and print %#q, but ended with %s:\n%s", args, code, pattern, fmt.Sprint(err), output)
	}
	return string(output), nil
}

func (u user) expect(code int, pattern string, args ...any) string {
	u.Helper()
	output, err := u.try(code, pattern, args...)
	harness.Check(u, err)
	return output
}

// await repeats a command until it ends as expected.
func (u user) await(code int, pattern string, args ...any) {
	u.Helper()
	harness.Eventually(u, func(context.Context) error {
		_, err := u.try(code, pattern, args...)
		return err
	})
}

func askJSON[T any](u user, args ...any) (result T) {
	u.Helper()
	output := u.expect(0, "", append(args, "--json")...)
	harness.Check(u, json.NewDecoder(bytes.NewBufferString(output)).Decode(&result))
	return result
}

// startDev runs dev until it has printed its guide, and returns a user who followed that.
func startDev(t *testing.T, args ...string) (dev *child.Program, u user, tmp string) {
	binary, err := harness.Binary()
	harness.Check(t, err)
	tmp = t.TempDir()
	dev = &child.Program{
		Name: "dev", Args: append([]string{binary, "dev", "--port=0"}, args...), LogPath: filepath.Join(t.TempDir(), "dev.log"),
		Env: []string{"TMPDIR=" + tmp, "KAFKA_PROCESS_ROLES=broker"}, // a setting that is meant for something else
	}
	harness.Check(t, dev.Start())
	t.Cleanup(func() { _ = dev.Stop(context.Background()) })
	harness.Eventually(t, func(context.Context) error {
		if !strings.Contains(dev.Log(), "Ctrl-C") {
			if err := dev.Exited(); err != nil {
				return harness.Fatal(err)
			}
			return fmt.Errorf("dev is not up:\n%s", dev.Log())
		}
		return nil
	})
	return dev, user{t, strings.Fields(find(t, dev.Log(), `export (.*)`))}, tmp
}

// find returns the last group of a pattern that must match.
func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile("(?m)" + pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("%#q is not in:\n%s", pattern, text)
	}
	return match[len(match)-1]
}

func writeProperties(t *testing.T, properties harness.Properties) string {
	path := filepath.Join(t.TempDir(), "file.properties")
	harness.Check(t, properties.WriteFile(path))
	return path
}

func mustBeEmpty(t *testing.T, dir string) {
	t.Helper()
	if left, err := os.ReadDir(dir); err != nil || len(left) > 0 {
		t.Fatalf("%s still holds %v, %v", dir, left, err)
	}
}
