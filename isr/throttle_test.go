package isr

import (
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

const interval = 5 * time.Second

var start = time.Unix(1000, 0)

// commit commits changes of some partitions, and so many other records.
func commit(t *Throttle, others int, changes ...change) {
	for _, c := range changes {
		t.noteChange(c)
	}
	t.Commit(t.committed+metadata.Offset(others+len(changes)), start)
}

func of(index int32, chained bool) change {
	return change{partition: metadata.PartitionID{Index: index}, chained: chained}
}

func TestEarlyReleases(t *testing.T) {
	triggers := map[Cause]func(*Throttle){
		OtherRecord: func(t *Throttle) { commit(t, 1) },
		Expansion:   func(t *Throttle) { commit(t, 0, of(0, true)) },
		StaleEpoch:  func(t *Throttle) { t.noteStaleLeader(); commit(t, 0) },
		Snapshot:    func(t *Throttle) { t.ReleaseForSnapshot(start) },
		Size:        func(t *Throttle) { commit(t, 0, make([]change, maxHeld)...) },
	}
	for _, cause := range Causes() {
		var stats Stats
		throttle := NewThrottle(interval, 10, &stats)
		commit(throttle, 0, of(0, false))
		commit(throttle, 0, of(1, false))
		commit(throttle, 0, of(1, true))
		if due, holding := throttle.Due(); throttle.Released() != 11 || !holding || !due.Equal(start.Add(interval)) || stats.Read().Held != 2 {
			t.Fatalf("released to %d, due at %v, with %+v; want two changes held", throttle.Released(), due, stats.Read())
		}
		triggers[cause](throttle)
		if c := stats.Read(); throttle.Released() != throttle.committed || c.EarlyReleases[cause] != 1 || c.Propagations != 2 || c.Held != 0 {
			t.Errorf("%s: released to %d of %d, with %+v", cause, throttle.Released(), throttle.committed, c)
		}
	}
}

// The FSM applies a draft before the throttle hears of it. A snapshot built in
// between shows a leader the draft's records, so they must not count as held.
func TestASnapshotReleasesTheDraftInHand(t *testing.T) {
	throttle := NewThrottle(interval, 10, new(Stats))
	commit(throttle, 0, of(0, false))
	throttle.ReleaseForSnapshot(start)
	commit(throttle, 0, of(1, false))
	if throttle.Released() != 12 {
		t.Errorf("released to %d, want 12", throttle.Released())
	}
	commit(throttle, 0, of(2, false))
	if throttle.Released() != 12 {
		t.Errorf("released to %d, want the next change held", throttle.Released())
	}
}
