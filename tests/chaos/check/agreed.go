package check

import (
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

func agreed(h *history.History, log *metadataLog) (string, error) {
	problems := slices.Concat(log.forks, findings(h.Complaints))
	first, compared := map[uint64]history.Digest{}, 0
	for _, d := range h.Digests {
		other, known := first[d.Position]
		if !known {
			first[d.Position] = d
			continue
		}
		compared++
		if other.Sum != d.Sum {
			problems.add("nodes %d and %d have different states at position %d", other.Node, d.Node, d.Position)
		}
	}
	readings := 0
	for _, e := range h.Log {
		readings += len(e.Readers)
	}
	return fmt.Sprintf("%d pairs of states, %d readings of %d records", compared, readings, len(log.records)), problems.first()
}
