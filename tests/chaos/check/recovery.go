package check

import (
	"fmt"
	"slices"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

// recovers counts the restart of a process that a fault has ended as no help: a
// supervisor does that. A node that ends for another reason is a violation.
func recovers(h *history.History, _ *metadataLog) (string, error) {
	problems, waits := slices.Clone(h.Incidents), []time.Duration(nil)
	for _, r := range h.Recoveries {
		if waits = append(waits, (r.To - r.From).Round(time.Millisecond)); r.Failure != "" {
			problems = append(problems, fmt.Sprintf("the faults ended at %v: %s", r.From, r.Failure))
		}
	}
	if len(waits) == 0 {
		return "no recovery", firstOf(append(problems, "the run ended before the cluster was seen to serve"))
	}
	slices.Sort(waits)
	return fmt.Sprintf("%d recoveries, median %v, longest %v", len(waits), waits[len(waits)/2], waits[len(waits)-1]), firstOf(problems)
}
