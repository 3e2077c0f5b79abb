package monitoring

import (
	"encoding/json"
	"os"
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

type rule struct{ Alert, Expr string }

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
			queries = append(queries, rule{panel.Title, target.Expr})
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}
