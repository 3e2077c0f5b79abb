package experiment

import (
	"context"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

const observerID = 100

// observer reads the whole metadata log. No fault strikes it.
type observer struct {
	*simbroker.Broker
	recorder *recorder
}

func startObserver(r *run) (*observer, error) {
	b, err := simbroker.New(r.quorum.SimConfig(simbroker.Config{
		ID: observerID, Observer: true, RequestTimeout: r.timers.brokerTimeout, OnRecord: r.reader(observerID),
	}))
	if err != nil {
		return nil, err
	}
	return &observer{b, r.recorder}, b.Start()
}

// catchUp waits for the log that the samples refer to.
func (o *observer) catchUp(ctx context.Context) {
	var end int64
	o.recorder.record(func(h *history.History) {
		for _, s := range h.Samples {
			end = max(end, s.End)
		}
	})
	o.await(ctx, func(s simbroker.Status) bool { return s.Applied >= end-1 })
}

func (o *observer) awaitFenced(ctx context.Context, broker int32) {
	o.await(ctx, func(simbroker.Status) (fenced bool) {
		o.View(func(image *simbroker.Image) { fenced = image.Brokers[broker] != nil && image.Brokers[broker].Fenced })
		return fenced
	})
}

// await gives up in silence: the log shows a checker what did not happen.
func (o *observer) await(ctx context.Context, holds func(simbroker.Status) bool) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_ = o.Await(ctx, holds)
}
