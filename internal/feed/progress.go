package feed

import (
	"iter"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// blindAfter is ten times the wait of a broker's Fetch.
const blindAfter = 5 * time.Second

// Progress is how well an unfenced broker follows the log.
type Progress struct {
	Broker metadata.BrokerID
	// Lag counts the records that it could have and lacks.
	Lag metadata.Offset
	// Silence is the time since its last Fetch, or since this leadership began.
	Silence time.Duration
}

// Blind reports whether the broker has long stopped fetching. Its heartbeats keep it
// unfenced, but it would never hear of a partition that it was made the leader of.
func (p Progress) Blind() bool { return p.Silence > blindAfter }

// Progress visits the unfenced brokers in order of id.
func (s *Server) Progress(state *metadata.State, now time.Time) iter.Seq[Progress] {
	return func(yield func(Progress) bool) {
		released := s.Throttle.Released()
		for _, b := range state.Brokers() {
			if !b.Fenced && !yield(s.progressOf(b, released, now)) {
				return
			}
		}
	}
}

func (s *Server) progressOf(b *metadata.Broker, released metadata.Offset, now time.Time) Progress {
	reader, fetched := s.Readers.find(b.ID)
	if !fetched {
		session, _ := s.Sessions.Of(b)
		reader = Reader{End: session.Offset + 1, LastFetch: s.Began}
	}
	return Progress{Broker: b.ID, Lag: max(0, released-reader.End), Silence: max(0, now.Sub(reader.LastFetch))}
}

// Blind returns the unfenced brokers that have long stopped fetching.
func (s *Server) Blind(state *metadata.State, now time.Time) (blind []metadata.BrokerID) {
	for p := range s.Progress(state, now) {
		if p.Blind() {
			blind = append(blind, p.Broker)
		}
	}
	return blind
}
