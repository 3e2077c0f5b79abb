package monitoring

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"go.yaml.in/yaml/v2"

	"github.com/controllerd/controllerd/tests/harness"
)

const prometheusDir = "../../deploy/prometheus/"

type ruleFile struct{ Groups []ruleGroup }

type ruleGroup struct {
	Name  string
	Rules []rule
}

type rule struct {
	Alert, Expr string
	Annotations map[string]string `yaml:",omitempty"`
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	return content
}

func alerts(t *testing.T) []rule {
	var file ruleFile
	harness.Check(t, yaml.Unmarshal(read(t, prometheusDir+"alerts.yml"), &file))
	return file.Groups[0].Rules
}

// dashboardQueries returns each query under the title of its panel.
func dashboardQueries(t *testing.T) (queries []rule) {
	var dashboard struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	harness.Check(t, json.Unmarshal(read(t, "../../deploy/grafana/dashboard.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, rule{Alert: panel.Title, Expr: target.Expr})
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}

func TestEveryAlertLinksToItsRunbook(t *testing.T) {
	runbooks := string(read(t, "../../docs/alerts.md"))
	for _, alert := range alerts(t) {
		link := alert.Annotations["runbook_url"]
		if !strings.HasSuffix(link, "/docs/alerts.md#"+strings.ToLower(alert.Alert)) || !strings.Contains(runbooks, "\n## "+alert.Alert+"\n") {
			t.Errorf("%s links to %q, which is not its runbook", alert.Alert, link)
		}
	}
}
