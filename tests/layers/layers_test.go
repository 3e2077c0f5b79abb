package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/controllerd/controllerd/"

// rules are the packages that decide, and the state that they decide on.
var rules = []string{"statemachine", "deletion", "isr", "inactivity", "internal/rules/...", "internal/metadata/...", "internal/feed"}

func TestWhatPackagesLink(t *testing.T) {
	server := []string{module + "transport", module + "internal/writer", module + "internal/admin", module + "internal/admin/views"}
	for name, c := range map[string]struct{ packages, never []string }{
		"the rules link no socket, TLS, client or Raft": {rules, []string{
			"net", "crypto/tls", "github.com/twmb/franz-go/pkg/kgo", "github.com/hashicorp/raft",
			module + "internal/kafka/client", module + "internal/node/logging", module + "internal/node/settings",
		}},
		"commands and offline tools do not link the server": {
			[]string{"internal/adminapi", "internal/cli", "internal/recovery/..."}, server,
		},
		"views do not link the listener": {[]string{"internal/admin/..."}, []string{module + "transport"}},
	} {
		t.Run(name, func(t *testing.T) {
			for pkg, linked := range dependencies(t, c.packages) {
				for _, forbidden := range c.never {
					if slices.Contains(linked, forbidden) {
						t.Errorf("%s links %s", pkg, forbidden)
					}
				}
			}
		})
	}
}

func dependencies(t *testing.T, patterns []string) map[string][]string {
	args := []string{"list", "-f", `{{.ImportPath}} {{join .Deps " "}}`}
	for _, pattern := range patterns {
		args = append(args, module+pattern)
	}
	out, err := exec.CommandContext(t.Context(), "go", args...).Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	linked := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		linked[fields[0]] = fields[1:]
	}
	if len(linked) < len(patterns) {
		t.Fatalf("%v match only %d packages", patterns, len(linked))
	}
	return linked
}
