package isr

import (
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// maxHeld bounds the held changes, at about 4 MiB of Kafka's records.
const maxHeld = 1 << 16

// reloadTime is how long after it was offered a snapshot a broker may still be
// loading it, or repeating a request that it had sent by then.
const reloadTime = 5 * time.Minute

// Cause says why held changes went out before the interval ended.
type Cause string

// The causes of an early release.
const (
	// OtherRecord: brokers must see some other record, and order is kept.
	OtherRecord Cause = "other_record"
	// Expansion: a leader may have forgotten that it asked for a larger ISR,
	// and would acknowledge messages that the new member lacks.
	Expansion Cause = "expansion"
	// StaleEpoch: a leader is stalled until it sees a record that is held.
	StaleEpoch Cause = "stale_epoch"
	// Snapshot: a broker needs a snapshot, which has all that is committed.
	Snapshot Cause = "snapshot"
	// Size: too much is held.
	Size Cause = "size"
)

// Causes lists every Cause.
func Causes() []Cause { return []Cause{OtherRecord, Expansion, StaleEpoch, Snapshot, Size} }

// Stats counts what the throttles of one node have done, over all its
// leaderships. The zero value is ready, and safe for concurrent use.
type Stats struct {
	mu     sync.Mutex
	counts Counts
}

// Counts is a reading of Stats.
type Counts struct {
	Changes       int64           `json:"changes"`      // committed changes of ISR and ELR alone
	Propagations  int64           `json:"propagations"` // times that such changes went out
	Held          int             `json:"held"`         // changes that are waiting now
	EarlyReleases map[Cause]int64 `json:"early_releases"`
}

// Read returns the counts.
func (s *Stats) Read() Counts {
	s.mu.Lock()
	defer s.mu.Unlock()
	counts := s.counts
	counts.EarlyReleases = make(map[Cause]int64)
	for _, cause := range Causes() {
		counts.EarlyReleases[cause] = s.counts.EarlyReleases[cause]
	}
	return counts
}

func (s *Stats) update(change func(*Counts)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts.EarlyReleases == nil {
		s.counts.EarlyReleases = make(map[Cause]int64)
	}
	change(&s.counts)
}

// change is one record that may be held.
type change struct {
	partition metadata.PartitionID
	leader    metadata.BrokerID
	expands   bool
	// chained marks an expansion from a state that the leader learnt from our
	// reply. If the record of that state has gone out, it may have reached the
	// leader with this request in flight, which makes it forget the request.
	chained bool
}

// Throttle decides how much of the committed log brokers may see. It lives as
// long as one leadership, and starts with everything released, so the offset
// that brokers are told never falls across a failover. Records are only ever
// delayed: brokers count epochs by them, so none may be merged or dropped.
type Throttle struct {
	interval time.Duration
	stats    *Stats

	// What the draft in hand has done. Only the writer touches these.
	drafted    []change
	stale      bool
	rolledBack bool // so drafted may name changes that the draft has lost

	mu        sync.Mutex
	committed metadata.Offset
	released  metadata.Offset
	held      map[metadata.PartitionID]struct{}
	// overtaken: a snapshot was built since the last Commit, and may hold the draft in hand.
	overtaken  bool
	reloading  map[metadata.BrokerID]time.Time // until when
	quietUntil time.Time                       // the earliest that changes go out again of their own accord
}

// NewThrottle returns a throttle for a log that is committed up to end. An
// interval of zero holds nothing.
func NewThrottle(interval time.Duration, end metadata.Offset, stats *Stats) *Throttle {
	return &Throttle{interval: interval, stats: stats, committed: end, released: end, reloading: map[metadata.BrokerID]time.Time{}}
}

func (t *Throttle) noteChange(c change) { t.drafted = append(t.drafted, c) }
func (t *Throttle) noteStaleLeader()    { t.stale = true }

// NoteRollBack takes note that the draft in hand has lost records. None of it is then held.
func (t *Throttle) NoteRollBack() { t.rolledBack = true }

// Commit takes note that the draft in hand is committed, even an empty one,
// and that the log now ends at end.
func (t *Throttle) Commit(end metadata.Offset, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var early Cause
	if t.held == nil && len(t.drafted) > 0 {
		t.held = make(map[metadata.PartitionID]struct{}, len(t.drafted))
	}
	for _, c := range t.drafted {
		if _, previousHeld := t.held[c.partition]; c.chained && !previousHeld || c.expands && now.Before(t.reloading[c.leader]) {
			early = Expansion
		}
		t.held[c.partition] = struct{}{}
	}
	switch {
	case int(end-t.committed) > len(t.drafted), t.rolledBack && end > t.committed:
		early = OtherRecord
	case t.stale:
		early = StaleEpoch
	case t.overtaken:
		early = Snapshot
	case end-t.released > maxHeld:
		early = Size
	}
	changes := len(t.drafted)
	t.committed, t.drafted = end, t.drafted[:0]
	t.stale, t.rolledBack, t.overtaken = false, false, false
	if early != "" || !now.Before(t.quietUntil) {
		t.release(early, now)
	}
	t.stats.update(func(c *Counts) { c.Changes, c.Held = c.Changes+int64(changes), int(t.committed-t.released) })
}

// ReleaseForSnapshot lets out everything that is committed.
func (t *Throttle) ReleaseForSnapshot(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.overtaken = true
	t.release(Snapshot, now)
}

// NoteReload takes note that a broker has been sent to a snapshot. Loading one
// makes a leader forget the requests that it has in flight, so for a while no
// expansion from it is held. A fenced broker leads nothing.
func (t *Throttle) NoteReload(b *metadata.Broker, now time.Time) {
	if b != nil && !b.Fenced {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.reloading[b.ID] = now.Add(reloadTime)
	}
}

func (t *Throttle) release(cause Cause, now time.Time) {
	t.released = t.committed
	if len(t.held) == 0 {
		return
	}
	t.stats.update(func(c *Counts) {
		c.Propagations, c.Held = c.Propagations+1, 0
		if now.Before(t.quietUntil) {
			c.EarlyReleases[cause]++
		}
	})
	t.held, t.quietUntil = nil, now.Add(t.interval)
}

// Released returns the offset below which brokers may read.
func (t *Throttle) Released() metadata.Offset {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.released
}

// Due returns when the held changes go out, if any are held.
func (t *Throttle) Due() (at time.Time, holding bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.quietUntil, t.released < t.committed
}

// Close ends the leadership. Whoever leads next releases what was held.
func (t *Throttle) Close() { t.stats.update(func(c *Counts) { c.Held = 0 }) }
