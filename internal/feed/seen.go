package feed

import (
	"math"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Seen returns the offset from which a broker cannot have been sent anything, by this
// leader or an earlier one.
func (s *Server) Seen(id metadata.BrokerID, now time.Time) metadata.Offset {
	reader, fetched := s.Readers.find(id)
	if !fetched && now.Sub(s.Began) >= readerExpiry {
		return math.MaxInt64 // it may have been forgotten
	}
	return max(reader.Told, metadata.Offset(s.seenByAny.Load()))
}

// noteSeenByAny is told of what reaches brokers apart from their readers: earlier leaders' logs, and snapshots.
func (s *Server) noteSeenByAny(end metadata.Offset) {
	for last := s.seenByAny.Load(); last < int64(end) && !s.seenByAny.CompareAndSwap(last, int64(end)); {
		last = s.seenByAny.Load()
	}
}
