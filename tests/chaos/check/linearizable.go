package check

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// topic is what one name stands for. It does not exist if it has no partitions,
// and its id is zero if the answer to its creation was lost.
type topic struct {
	partitions int32
	id         uuid.UUID
}

// perform is the specification: what one controller that never fails would do.
func (t topic) perform(op history.Operation) (topic, history.Outcome) {
	switch exists := t.partitions > 0; {
	case op.Verb == history.Create && exists:
		return t, history.Exists
	case op.Verb == history.Create:
		return topic{op.Partitions, op.ID}, history.Done
	case !exists:
		return t, history.Missing
	case op.Verb == history.Delete:
		return topic{}, history.Done
	case op.Partitions <= t.partitions:
		return t, history.TooFew
	case op.Verb == history.Grow:
		return topic{op.Partitions, t.id}, history.Done
	}
	return t, history.Done
}

func (t topic) step(op history.Operation) (bool, topic) {
	next, outcome := t.perform(op)
	otherTopic := op.Verb == history.Delete && op.Outcome == history.Done && !t.id.IsZero() && op.ID != t.id
	return op.Outcome == history.Unknown || op.Outcome == outcome && !otherTopic, next
}

// linearizable checks each name on its own, which is enough. An operation with
// no answer never returns, so it may take effect at any time, or after all others.
func linearizable(h *history.History, _ *metadataLog) (string, error) {
	model := porcupine.Model{
		Init: func() any { return topic{} },
		Step: func(state, input, _ any) (bool, any) { return state.(topic).step(input.(history.Operation)) },
	}
	byName, unknown := map[string][]porcupine.Operation{}, 0
	for _, op := range h.Operations {
		end := int64(op.Return)
		if op.Outcome == history.Unknown {
			end, unknown = math.MaxInt64, unknown+1
		}
		byName[op.Topic] = append(byName[op.Topic], porcupine.Operation{Input: op, Call: int64(op.Call), Return: end})
	}
	evidence := fmt.Sprintf("%d operations on %d names, %d with no answer", len(h.Operations), len(byName), unknown)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if !porcupine.CheckOperations(model, byName[name]) {
			return evidence, fmt.Errorf("no order explains the operations on %s:%s", name, describe(byName[name]))
		}
	}
	return evidence, nil
}

func describe(operations []porcupine.Operation) string {
	var text strings.Builder
	for _, operation := range operations {
		op := operation.Input.(history.Operation)
		fmt.Fprintf(&text, "\n  %v to %v, client %d: %s %d: %s %s", op.Call, op.Return, op.Client, op.Verb, op.Partitions, op.Outcome, op.ID)
	}
	return text.String()
}
