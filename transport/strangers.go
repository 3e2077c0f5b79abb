package transport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
)

// A refused broker tries again several times a second, so one that has been
// silent for a minute has gone.
const (
	strangerMemory = time.Minute
	maxStrangers   = 1000
)

// Stranger is a broker that is refused because it comes from another history.
type Stranger struct {
	Broker   int32     `json:"broker"`
	Address  string    `json:"address"`
	Reason   string    `json:"reason"`
	LastSeen time.Time `json:"last_seen"`
}

type strangers struct {
	mu   sync.Mutex
	byID map[int32]Stranger
}

// Strangers returns the brokers that this node has refused in the last minute.
func (s *Server) Strangers() []Stranger {
	s.strangers.mu.Lock()
	defer s.strangers.mu.Unlock()
	maps.DeleteFunc(s.strangers.byID, func(_ int32, b Stranger) bool { return time.Since(b.LastSeen) > strangerMemory })
	return slices.SortedFunc(maps.Values(s.strangers.byID), func(a, b Stranger) int { return cmp.Compare(a.Broker, b.Broker) })
}

func (c *call) refuseStranger(broker int32, reason string) {
	s, now := c.server, time.Now()
	if s.complaints.Allow(fmt.Sprint("stranger ", broker), now) {
		s.log.Error("refusing a broker from another history, which would discard every log that this quorum does not know",
			"broker", broker, "client", c.origin.Addr, "reason", reason,
			"advice", "point it at its own quorum; if that is lost, stop this one and use `controllerd restore` on a backup or on the broker's own metadata log")
	}
	s.strangers.mu.Lock()
	defer s.strangers.mu.Unlock()
	if s.strangers.byID == nil || len(s.strangers.byID) >= maxStrangers {
		s.strangers.byID = make(map[int32]Stranger)
	}
	s.strangers.byID[broker] = Stranger{Broker: broker, Address: c.origin.Addr.String(), Reason: reason, LastSeen: now}
}
