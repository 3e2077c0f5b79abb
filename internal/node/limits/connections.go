package limits

import (
	"sync"
	"sync/atomic"
	"time"
)

// Rank is what a connection has shown itself to be.
type Rank int32

// The ranks, from the first to be evicted to the last.
const (
	Newcomer Rank = iota // has not authenticated, or has asked for nothing yet
	Client
	Operator
	Broker
	Peer
)

// protection is for how long after its last request a connection does not count as idle.
var protection = [...]time.Duration{
	Newcomer: 5 * time.Second, Client: 0, Operator: 10 * time.Second, Broker: time.Minute, Peer: 100 * 365 * 24 * time.Hour,
}

// sparedNewcomers may be in their handshakes even if that takes a broker's place.
const sparedNewcomers = 8

// Connections keeps the connections of a port within a limit. It is safe for concurrent use.
//
// Nobody can tell a peer from a flood when its connection arrives. So a new one is
// never refused: it takes the place of the one that matters least.
type Connections struct {
	limit func() int
	epoch time.Time

	mu      sync.Mutex
	open    map[*Slot]struct{}
	evicted uint64

	lingering atomic.Int64 // evicted, and not yet released
}

// NewConnections returns a table whose limit is asked for at each new connection.
func NewConnections(limit func() int) *Connections {
	return &Connections{limit: limit, epoch: time.Now(), open: make(map[*Slot]struct{})}
}

// Slot is one connection's place.
type Slot struct {
	table *Connections
	close func()

	rank      atomic.Int32
	idleAfter atomic.Int64 // since the table's epoch
}

// Admit finds a place for a connection, which close ends, and reports whether others had to go.
func (c *Connections) Admit(close func()) (slot *Slot, full bool) {
	slot = &Slot{table: c, close: close}
	slot.idleAfter.Store(int64(time.Since(c.epoch) + protection[Newcomer]))
	victims := c.add(slot, max(c.limit(), 1))
	for _, victim := range victims {
		victim.close()
	}
	return slot, len(victims) > 0
}

func (c *Connections) add(slot *Slot, limit int) (victims []*Slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.open) >= limit {
		victim := c.victim()
		delete(c.open, victim)
		c.evicted++
		c.lingering.Add(1)
		victims = append(victims, victim)
	}
	c.open[slot] = struct{}{}
	return victims
}

// victim picks the connection to evict. Newcomers get a quarter of the places before
// they evict each other, so that a flood leaves a handshake the time to finish.
func (c *Connections) victim() *Slot {
	var newcomer, idlest *Slot
	now, newcomers := int64(time.Since(c.epoch)), 0
	for slot := range c.open {
		if Rank(slot.rank.Load()) == Newcomer && slot.idleAfter.Load() > now {
			newcomer, newcomers = idler(newcomer, slot), newcomers+1
		} else {
			idlest = idler(idlest, slot)
		}
	}
	if idlest == nil {
		return newcomer
	}
	spared := len(c.open) / 4
	if idlest.idleAfter.Load() > now {
		spared = min(spared, sparedNewcomers)
	}
	if newcomers > spared {
		return newcomer
	}
	return idlest
}

func idler(a, b *Slot) *Slot {
	if a == nil || b.idleAfter.Load() < a.idleAfter.Load() {
		return b
	}
	return a
}

// Usage returns how many connections are open, and how many have been evicted.
func (c *Connections) Usage() (open int, evicted uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open), c.evicted
}

// Lingering returns how many evicted connections have not been released, since
// their requests are still being served.
func (c *Connections) Lingering() int { return int(c.lingering.Load()) }

// Use notes a request that shows a rank. A connection keeps its highest.
func (s *Slot) Use(rank Rank) {
	rank = max(rank, Rank(s.rank.Load()))
	s.rank.Store(int32(rank))
	if rank != Newcomer {
		s.idleAfter.Store(int64(time.Since(s.table.epoch) + protection[rank]))
	}
}

// Release frees the place. Call it once.
func (s *Slot) Release() {
	s.table.mu.Lock()
	defer s.table.mu.Unlock()
	if _, open := s.table.open[s]; !open {
		s.table.lingering.Add(-1)
	}
	delete(s.table.open, s)
}
