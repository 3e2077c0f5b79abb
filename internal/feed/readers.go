package feed

import (
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// readerExpiry is how long a silent reader is still listed, as in KRaft.
const readerExpiry = 5 * time.Minute

// Reader is a broker's progress through the log.
type Reader struct {
	ID        metadata.BrokerID
	Directory uuid.UUID
	End       metadata.Offset // of its own copy
	// Told is the highest offset that it may know to be committed.
	Told                    metadata.Offset
	LastFetch, LastCaughtUp time.Time
}

// Readers is what one leader knows of those who fetch from it. The zero value
// is ready, and safe for concurrent use.
type Readers struct {
	mu     sync.Mutex
	byID   map[metadata.BrokerID]Reader
	pruned time.Time
}

// Fetched notes a fetch from an offset of a log that is released up to
// another. limit is given the furthest that the reader may have seen, and
// returns how far it may see now, which is Fetched's result.
func (r *Readers) Fetched(id metadata.BrokerID, dir uuid.UUID, end, released metadata.Offset, now time.Time,
	limit func(seen metadata.Offset) metadata.Offset,
) metadata.Offset {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.prune(now)
	reader := r.byID[id]
	reader.ID, reader.Directory, reader.End, reader.LastFetch = id, dir, end, now
	reader.Told = limit(max(end, reader.Told))
	if end >= released {
		reader.LastCaughtUp = now
	}
	r.byID[id] = reader
	return reader.Told
}

func (r *Readers) prune(now time.Time) {
	if r.byID == nil {
		r.byID = make(map[metadata.BrokerID]Reader)
	}
	if now.Sub(r.pruned) > readerExpiry/10 {
		r.pruned = now
		maps.DeleteFunc(r.byID, func(_ metadata.BrokerID, reader Reader) bool { return now.Sub(reader.LastFetch) > readerExpiry })
	}
}

func (r *Readers) find(id metadata.BrokerID) (Reader, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reader, found := r.byID[id]
	return reader, found
}

// slowest returns the lowest offset that a reader is fetching from, among those
// heard from since a time that are at or past another offset.
func (r *Readers) slowest(from metadata.Offset, since time.Time) metadata.Offset {
	r.mu.Lock()
	defer r.mu.Unlock()
	slowest := metadata.Offset(math.MaxInt64)
	for _, reader := range r.byID {
		if reader.End >= from && !reader.LastFetch.Before(since) {
			slowest = min(slowest, reader.End)
		}
	}
	return slowest
}

// List returns the recent readers in order of id.
func (r *Readers) List(now time.Time) []Reader {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.prune(now)
	return slices.SortedFunc(maps.Values(r.byID), func(a, b Reader) int { return a.ID.Compare(b.ID) })
}
