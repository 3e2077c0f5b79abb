package views

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
)

// A refused broker tries again several times a second, so one that has been
// silent for a minute has gone.
const (
	foreignMemory = time.Minute
	maxForeign    = 1000
)

// ForeignBrokers remembers the brokers from another history that a node has
// refused. The zero value is ready, and safe for concurrent use.
type ForeignBrokers struct {
	mu   sync.Mutex
	byID map[int32]adminapi.ForeignBroker
}

// Note records a refusal.
func (f *ForeignBrokers) Note(b adminapi.ForeignBroker) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.byID == nil || len(f.byID) >= maxForeign {
		f.byID = make(map[int32]adminapi.ForeignBroker)
	}
	f.byID[b.Broker] = b
}

// List returns those of the last minute, in order of id.
func (f *ForeignBrokers) List() []adminapi.ForeignBroker {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.byID, func(_ int32, b adminapi.ForeignBroker) bool { return time.Since(b.LastSeen) > foreignMemory })
	return slices.SortedFunc(maps.Values(f.byID), func(a, b adminapi.ForeignBroker) int { return cmp.Compare(a.Broker, b.Broker) })
}
