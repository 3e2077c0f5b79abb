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
	problems := findings(slices.Clone(h.Incidents))
	var waits []time.Duration
	for _, r := range h.Recoveries {
		waits = append(waits, (r.To - r.From).Round(time.Millisecond))
		if r.Failure != "" {
			problems.add("the faults ended at %v: %s", r.From, r.Failure)
		}
	}
	if len(waits) == 0 {
		problems.add("the run ended before the cluster was seen to serve")
		return "no recovery", problems.first()
	}
	slices.Sort(waits)
	return fmt.Sprintf("%d recoveries, median %v, longest %v", len(waits), waits[len(waits)/2], waits[len(waits)-1]), problems.first()
}
