package experiment

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// injectFaults runs rounds of one or two faults until the run is long enough.
func (r *run) injectFaults(ctx context.Context, kinds []kind) error {
	s := schedule{kinds: kinds, random: r.random}
	s.refill(func(kind) int { return 1 })
	began, reported := r.now(), r.now()
	for ctx.Err() == nil {
		faults := len(r.history.Faults)
		switch {
		case r.Count > 0 && faults >= r.Count,
			r.Duration > 0 && r.now()-began >= r.Duration,
			r.Count == 0 && r.Duration == 0 && len(s.queue) == 0:
			return nil
		}
		if r.now()-reported > 30*time.Second {
			reported = r.now()
			fmt.Fprintf(r.Progress, "%v: %d faults\n", reported.Round(time.Second), faults)
		}
		if err := r.runRound(ctx, s.next()); err != nil {
			return err
		}
	}
	return nil
}

// schedule orders the faults. Each kind comes once before any comes again, and from then on by its weight.
type schedule struct {
	kinds, queue []kind
	random       *rand.Rand
}

func (s *schedule) refill(weight func(kind) int) {
	for _, k := range s.kinds {
		s.queue = append(s.queue, slices.Repeat([]kind{k}, weight(k))...)
	}
	s.random.Shuffle(len(s.queue), func(i, j int) { s.queue[i], s.queue[j] = s.queue[j], s.queue[i] })
}

// next returns one kind, or two if the second can strike while the first lasts.
func (s *schedule) next() (kinds []kind) {
	if len(s.queue) == 0 {
		s.refill(func(k kind) int { return k.weight })
	}
	size := 1
	if s.random.IntN(3) > 0 && len(s.queue) > 1 && !s.queue[1].has(wholeQuorum|allBrokers) {
		size = 2
	}
	kinds, s.queue = s.queue[:size], s.queue[size:]
	return kinds
}
