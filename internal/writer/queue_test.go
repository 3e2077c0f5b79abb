package writer

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestABatchLingersOnlyForLikelyRequests(t *testing.T) {
	const never = time.Hour
	for _, tc := range []struct {
		name                  string
		expected, batch       int
		commit, idle, arrival time.Duration
		waits                 time.Duration
		joined                bool
	}{
		{name: "a lone client", expected: 1, batch: 1, commit: time.Second, arrival: time.Millisecond},
		{name: "periodic tasks alone", expected: 8, batch: 0, commit: time.Second, arrival: time.Millisecond},
		{
			name: "the other one returns", expected: 2, batch: 1, commit: time.Second, arrival: time.Millisecond, waits: time.Millisecond,
			joined: true,
		},
		{name: "it does not", expected: 2, batch: 1, commit: time.Second, arrival: never, waits: maxLinger},
		{name: "commits are quick", expected: 2, batch: 1, commit: time.Millisecond, arrival: never, waits: 3 * time.Millisecond},
		{name: "that was long ago", expected: 2, batch: 1, commit: time.Second, idle: maxLinger, arrival: never},
	} {
		t.Run(tc.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				q := newQueue(1)
				q.expect(tc.expected, tc.commit)
				time.Sleep(tc.idle)
				defer time.AfterFunc(tc.arrival, func() { q.ordinary <- new(queued) }).Stop()
				start := time.Now()
				joined := q.Next(tc.batch) != nil
				if waited := time.Since(start); joined != tc.joined || waited != tc.waits {
					t.Errorf("joined %v after %v, want %v after %v", joined, waited, tc.joined, tc.waits)
				}
			})
		})
	}
}
