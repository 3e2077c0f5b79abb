package check

import (
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

func activeKept(h *history.History, log *metadataLog) (string, error) {
	a := h.Activity
	closed := func(t *simbroker.Topic) bool {
		return slices.ContainsFunc(t.Partitions, func(p kraft.Partition) bool { return slices.Equal(p.Replicas, []int32{a.CloseBroker}) })
	}
	var problems findings
	for _, active := range a.Active {
		switch t := log.final.Topics[active.Name]; {
		case t == nil && (active.LongestPause < a.Limit || a.CloseBroker != 0):
			problems.add("%s was deleted, though its use never paused for more than %v", active.Name, active.LongestPause)
		case t != nil && h.Drained && closed(t):
			problems.add("%s is in use, and is still closed", active.Name)
		}
	}
	found := 0
	for _, name := range a.Idle {
		t := log.final.Topics[name]
		found += count(t == nil || closed(t))
	}
	evidence := fmt.Sprintf("%d active topics, beside %d idle ones of which %d were closed or deleted", len(a.Active), len(a.Idle), found)
	return evidence, problems.first()
}
