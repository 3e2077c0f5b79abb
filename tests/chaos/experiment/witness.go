package experiment

import (
	"context"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

const witnessID = 100

// witness reads the whole metadata log. No fault strikes it.
type witness struct {
	*simbroker.Broker
	recorder *recorder
}

func startWitness(q *quorum, r *recorder) (*witness, error) {
	b, err := simbroker.New(q.SimConfig(simbroker.Config{ID: witnessID, Observer: true, RequestTimeout: brokerTimeout, OnRecord: r.reader(witnessID)}))
	if err != nil {
		return nil, err
	}
	return &witness{b, r}, b.Start()
}

// catchUp waits for the log that the samples refer to.
func (w *witness) catchUp(ctx context.Context) {
	var end int64
	w.recorder.record(func(h *history.History) {
		for _, s := range h.Samples {
			end = max(end, s.End)
		}
	})
	w.await(ctx, func(s simbroker.Status) bool { return s.Applied >= end-1 })
}

func (w *witness) awaitFenced(ctx context.Context, broker int32) {
	w.await(ctx, func(simbroker.Status) (fenced bool) {
		w.View(func(image *simbroker.Image) { fenced = image.Brokers[broker] != nil && image.Brokers[broker].Fenced })
		return fenced
	})
}

// await gives up in silence: the log shows a checker what did not happen.
func (w *witness) await(ctx context.Context, holds func(simbroker.Status) bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = w.Await(ctx, holds)
}
