package monitoring

import (
	"context"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/metrics.md")

const (
	docPath = "../../docs/metrics.md"
	marker  = "<!-- The rest is generated: go test ./tests/monitoring -run TestMetrics -update -->\n"
)

type metric struct {
	name, kind, help string
	labels           []string
}

func TestMetrics(t *testing.T) {
	metrics := scrapeEverything(t)

	t.Run("the alerts and the dashboard name only what exists", func(t *testing.T) {
		// What is left of a query without these is its metrics and its numbers.
		syntax := regexp.MustCompile(`by \(.*?\)|\{.*?\}|\[.*?\]|\w+ ?\(|\b(and|or|up|sum|min|max)\b`)
		for _, query := range append(alerts(t), dashboardQueries(t)...) {
			names := regexp.MustCompile(`[a-z]\w+`).FindAllString(syntax.ReplaceAllString(query.Expr, " "), -1)
			if len(names) == 0 && !strings.Contains(query.Expr, "up{") {
				t.Errorf("%s: found no metric in %s", query.Alert, query.Expr)
			}
			for _, name := range names {
				if !slices.ContainsFunc(metrics, func(m metric) bool { return m.name == name }) {
					t.Errorf("%s: a node has no metric %s", query.Alert, name)
				}
			}
		}
	})

	t.Run("the reference is the code's", func(t *testing.T) {
		prose, have, _ := strings.Cut(string(read(t, docPath)), marker)
		if want := reference(metrics); *update {
			harness.Check(t, os.WriteFile(docPath, []byte(prose+marker+want), 0o644))
		} else if have != want {
			t.Errorf("docs/metrics.md is out of date: run this test with -update")
		}
	})
}

// scrapeEverything brings a leader to where it shows even its occasional metrics.
func scrapeEverything(t *testing.T) (metrics []metric) {
	q := harness.StartQuorum(t, harness.QuorumConfig{Size: 1, Properties: harness.Properties{
		"inactive.topics.close.enable": "true", "inactive.topics.check.interval.ms": "100", "metadata.max.retention.bytes": "1",
	}})
	client := q.Client()
	defer client.Close()
	config := simbroker.Config{Listen: "127.0.0.1:0", Activity: new(simbroker.Activity)}
	broker := harness.StartSimBrokers(t, q, 1, config)[0]
	topics := harness.Names("topic", 1000)
	harness.Eventually(t, func(ctx context.Context) error {
		if len(topics) > 0 { // a broker that has missed the log needs a snapshot
			broker.PauseFetch()
			for _, name := range topics[:5] {
				harness.Check(t, harness.CreateTopics(ctx, client, 10, 1, name))
			}
			topics = topics[5:]
			broker.ResumeFetch()
		}
		page, err := q.Nodes[0].Get(ctx, "/metrics")
		for _, name := range []string{"latestsnapshotgeneratedbytes", "last_whole_sweep", "topic_idle_seconds"} {
			if !strings.Contains(page, name) {
				return fmt.Errorf("no %s yet: %w", name, err)
			}
		}
		metrics = parse(t, page)
		return nil
	})
	return metrics
}

func parse(t *testing.T, page string) (metrics []metric) {
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(page))
	harness.Check(t, err)
	for name, family := range families {
		m := metric{name: name, kind: strings.ToLower(family.GetType().String()), help: family.GetHelp()}
		for _, label := range family.GetMetric()[0].GetLabel() {
			m.labels = append(m.labels, label.GetName())
		}
		metrics = append(metrics, m)
	}
	slices.SortFunc(metrics, func(a, b metric) int { return strings.Compare(a.name, b.name) })
	return metrics
}

// reference has a table for each prefix.
func reference(metrics []metric) string {
	var text strings.Builder
	prefixes, last := regexp.MustCompile(`^(controllerd|kafka_[a-z]+_[a-z]+)_`), ""
	for _, m := range metrics {
		if strings.HasPrefix(m.name, "go_") || strings.HasPrefix(m.name, "process_") {
			continue
		}
		prefix := prefixes.FindString(m.name)
		if prefix != last {
			fmt.Fprintf(&text, "\n### `%s`\n\n| Name | Type | Meaning |\n|---|---|---|\n", prefix)
			last = prefix
		}
		if len(m.labels) > 0 {
			m.name += "{" + strings.Join(m.labels, ",") + "}"
		}
		fmt.Fprintf(&text, "| `%s` | %s | %s |\n", strings.TrimPrefix(m.name, prefix), m.kind, m.help)
	}
	return text.String()
}
