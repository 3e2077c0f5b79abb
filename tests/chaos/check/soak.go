package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

// Resource is one thing that a node takes of its machine.
type Resource struct {
	Name  string
	Of    func(history.Usage) float64
	slack float64
}

// Resources returns those that must level off.
func Resources() []Resource {
	return []Resource{
		{"MiB of memory", func(u history.Usage) float64 { return float64(u.MemoryBytes) / (1 << 20) }, 2},
		{"MiB of disk", func(u history.Usage) float64 { return float64(u.DiskBytes) / (1 << 20) }, 1},
		{"goroutines", func(u history.Usage) float64 { return float64(u.Goroutines) }, 5},
		{"file handles", func(u history.Usage) float64 { return float64(u.Files) }, 5},
	}
}

// levelsOff compares the last third of the run with the middle one. The first
// is for logs and histories to reach their limits.
func levelsOff(h *history.History, _ *metadataLog) (string, error) {
	const growth = 1.15
	var figures []string
	var problems findings
	for _, r := range Resources() {
		var thirds [3][]float64
		for _, s := range h.Samples {
			third := min(3*s.At/h.Length, 2)
			thirds[third] = append(thirds[third], r.Of(s.Usage))
		}
		first, middle, last := high(thirds[0]), high(thirds[1]), high(thirds[2])
		figures = append(figures, fmt.Sprintf("%.0f, %.0f, %.0f %s", first, middle, last, r.Name))
		if last > middle*growth+r.slack {
			problems.add("a node has grown from %.0f to %.0f %s", middle, last, r.Name)
		}
	}
	return "by thirds: " + strings.Join(figures, "; "), problems.first()
}

// high returns the 95th percentile, which sees a leak in one node of five and
// overlooks a moment's peak.
func high(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	slices.Sort(values)
	return values[len(values)*95/100]
}
