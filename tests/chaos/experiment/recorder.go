package experiment

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// recorder builds the history, for any number of goroutines.
type recorder struct {
	started time.Time

	mu       sync.Mutex
	history  history.History
	byOffset map[int64][]int // indexes into history.Log
	sighted  map[sight]history.Leadership
}

type sight struct {
	viewer    int32
	topic     uuid.UUID
	partition int32
}

func newRecorder() *recorder {
	return &recorder{started: time.Now(), byOffset: map[int64][]int{}, sighted: map[sight]history.Leadership{}}
}

func (r *recorder) now() time.Duration { return time.Since(r.started) }

func (r *recorder) record(change func(*history.History)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.history)
}

// reader returns the OnRecord of a broker.
func (r *recorder) reader(broker int32) func(simbroker.Record) {
	return func(seen simbroker.Record) {
		if seen.Snapshot != nil {
			return
		}
		record, err := seen.Decode()
		if err != nil {
			return // the broker stops over it, and complains
		}
		data, _ := kraft.Marshal(record) // what was decoded can be encoded
		r.record(func(h *history.History) {
			known := r.byOffset[seen.Offset]
			i := slices.IndexFunc(known, func(i int) bool { return h.Log[i].Epoch == seen.Epoch && bytes.Equal(h.Log[i].Record, data) })
			if i >= 0 {
				h.Log[known[i]].Readers = append(h.Log[known[i]].Readers, broker)
				return
			}
			r.byOffset[seen.Offset] = append(known, len(h.Log))
			h.Log = append(h.Log, history.Entry{
				Offset: seen.Offset, Epoch: seen.Epoch, At: r.trueTime(seen.Time), Record: data, Readers: []int32{broker},
			})
		})
	}
}

// trueTime takes any jump of its leader's clock out of the time of a record that has just been read.
func (r *recorder) trueTime(unixMillis int64) time.Duration {
	at := time.UnixMilli(unixMillis).Sub(r.started)
	return at - (at - r.now()).Round(clockStep)
}

// sight records the leaderships that are news to their viewer.
func (r *recorder) sight(viewer int32, source string, order int64, leaderships []history.Leadership) {
	r.record(func(h *history.History) {
		for _, l := range leaderships {
			if key := (sight{viewer, l.Topic, l.Partition}); r.sighted[key] != l {
				r.sighted[key] = l
				h.Sightings = append(h.Sightings, history.Sighting{Leadership: l, Source: source, Order: order})
			}
		}
	})
}

// retire kills a simulated broker, and records what had stopped it already.
func (r *recorder) retire(b *simbroker.Broker) {
	b.Kill()
	if fault := b.Status().Fault; fault != nil {
		r.record(func(h *history.History) {
			h.Complaints = append(h.Complaints, fmt.Sprintf("broker %d: %v", b.ID(), fault))
		})
	}
}
