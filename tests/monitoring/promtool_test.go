//go:build promtool

package monitoring

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v2"

	"github.com/controllerd/controllerd/tests/harness"
)

func promtool(t *testing.T, args ...string) {
	t.Helper()
	if output, err := exec.CommandContext(t.Context(), "promtool", args...).CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, output)
	}
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool(t, "check", "config", prometheusDir+"prometheus.yml")
	promtool(t, "test", "rules", prometheusDir+"alerts_test.yml")
	for _, alert := range alerts(t) {
		if !bytes.Contains(read(t, prometheusDir+"alerts_test.yml"), []byte("- alertname: "+alert.Alert+"\n")) {
			t.Errorf("no test makes %s fire", alert.Alert)
		}
	}
}

func TestDashboardQueriesParse(t *testing.T) {
	rules, err := yaml.Marshal(ruleFile{[]ruleGroup{{"dashboard", dashboardQueries(t)}}})
	harness.Check(t, err)
	path := filepath.Join(t.TempDir(), "rules.yml")
	harness.Check(t, os.WriteFile(path, bytes.ReplaceAll(rules, []byte("$__rate_interval"), []byte("1m")), 0o600))
	promtool(t, "check", "rules", path)
}
