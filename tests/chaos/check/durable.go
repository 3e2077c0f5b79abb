package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// durable looks for every acknowledged write in the log as it was at the end.
// That nodes have the state which this log adds up to is for trueGauges and agreed.
func durable(h *history.History, log *metadataLog) (string, error) {
	writes, problems := findWrites(h.Operations, log)
	problems = append(problems, checkBlocks(h.Blocks, log.final.NextProducerID)...)
	evidence := fmt.Sprintf("%d writes, %d blocks of producer ids", writes, len(h.Blocks))
	if m := h.Messages; m != nil {
		evidence += fmt.Sprintf(", %d acks=all messages", m.Acknowledged)
		if m.Acknowledged == 0 || m.Lost+m.Repeated > 0 {
			problems.add("of %d acknowledged messages %d are lost, and %d were read twice", m.Acknowledged, m.Lost, m.Repeated)
		}
	}
	return evidence, problems.first()
}

func findWrites(operations []history.Operation, log *metadataLog) (writes int, problems findings) {
	names, sizes, widest := map[uuid.UUID]string{}, map[uuid.UUID]int32{}, map[string]int32{}
	for _, r := range log.records {
		switch r := r.Record.(type) {
		case *kraft.Topic:
			names[r.TopicID] = r.Name
		case *kraft.Partition:
			sizes[r.TopicID]++
			widest[names[r.TopicID]] = max(widest[names[r.TopicID]], sizes[r.TopicID])
		}
	}
	for _, op := range operations {
		if op.Outcome != history.Done || op.Verb == history.Try {
			continue
		}
		writes++
		if op.Verb == history.Create && (names[op.ID] != op.Topic || sizes[op.ID] < op.Partitions) ||
			op.Verb == history.Delete && (names[op.ID] != op.Topic || log.final.TopicsByID[op.ID] != nil) ||
			op.Verb == history.Grow && widest[op.Topic] < op.Partitions {
			problems.add("%s %s was acknowledged at %v, and is not in the log", op.Verb, op.Topic, op.Return)
		}
	}
	return writes, problems
}

func checkBlocks(blocks []history.Block, next int64) (problems findings) {
	var given int64
	for _, b := range slices.SortedFunc(slices.Values(blocks), func(a, b history.Block) int { return cmp.Compare(a.Start, b.Start) }) {
		if b.Start < given {
			problems.add("producer id %d was given twice", b.Start)
		}
		given = max(given, b.End)
	}
	if given > next {
		problems.add("producer ids up to %d were given, and the log would go on at %d", given, next)
	}
	return problems
}
