package check

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// metadataLog is the log that brokers saw, with one record at each offset.
type metadataLog struct {
	records []record
	final   *simbroker.Image
	forks   findings // where brokers saw different records, or one that did not apply
}

type record struct {
	kraft.Record
	at time.Duration
}

func readLog(h *history.History) (*metadataLog, error) {
	log := &metadataLog{final: simbroker.NewImage()}
	entries := slices.SortedStableFunc(slices.Values(h.Log), func(a, b history.Entry) int { return cmp.Compare(a.Offset, b.Offset) })
	for i, e := range entries {
		switch next := int64(len(log.records)); {
		case e.Offset > next:
			return nil, fmt.Errorf("the run cannot be judged: every reader fell so far behind that none saw offsets %d to %d", next, e.Offset-1)
		case e.Offset < next:
			log.forks.add("brokers %v and %v saw different records at offset %d", entries[i-1].Readers, e.Readers, e.Offset)
			continue
		}
		r, err := kraft.Unmarshal(e.Record)
		if err != nil {
			return nil, fmt.Errorf("the history's record at offset %d: %w", e.Offset, err)
		}
		log.records = append(log.records, record{r, e.At})
		if err := apply(log.final, r); err != nil {
			log.forks.add("offset %d: %v", e.Offset, err)
		}
	}
	return log, nil
}

// apply passes over transaction markers. The log holds whole transactions only.
func apply(image *simbroker.Image, r kraft.Record) error {
	switch r.(type) {
	case *kraft.BeginTransaction, *kraft.EndTransaction:
		return nil
	}
	return image.Apply(r)
}

// Term is the time from one leader's first record to the next one's.
type Term struct {
	Node     int32
	From, To time.Duration
}

// Terms returns the leaders of a run, in order.
func Terms(h *history.History) ([]Term, error) {
	log, err := readLog(h)
	if err != nil {
		return nil, err
	}
	return log.terms(h.Length), nil
}

func (l *metadataLog) terms(end time.Duration) (terms []Term) {
	for _, r := range l.records {
		if change, ok := r.Record.(*kraft.LeaderChange); ok {
			if n := len(terms); n > 0 {
				terms[n-1].To = r.at
			}
			terms = append(terms, Term{change.LeaderID, r.at, end})
		}
	}
	return terms
}
