package brokers

import (
	"iter"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Sessions is what the leader has heard from each broker. It is safe for
// concurrent use, so that a heartbeat never waits for the writer.
type Sessions struct {
	timeout time.Duration

	mu        sync.Mutex
	byBroker  map[metadata.BrokerID]Session
	checkedAt time.Time
	timedOut  int64
}

// Session is the latest word from one registration of a broker.
type Session struct {
	Epoch   int64
	Expires time.Time
	Offset  metadata.Offset // the last that it has applied, or -1
	// Serving means that its logs are open, so that Offset acknowledges the
	// replicas created and deleted up to there.
	Serving bool
}

func newSessions(timeout time.Duration, s *metadata.State, now time.Time) *Sessions {
	sessions := &Sessions{timeout: timeout, byBroker: map[metadata.BrokerID]Session{}, checkedAt: now}
	for _, b := range s.Brokers() {
		if b.Live() {
			sessions.renew(b, -1, false, now)
		}
	}
	return sessions
}

// CheckInterval is how often the leader must look for expired sessions.
func (s *Sessions) CheckInterval() time.Duration { return s.timeout / 16 }

func (s *Sessions) renew(b *metadata.Broker, offset metadata.Offset, serving bool, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b.Epoch >= s.byBroker[b.ID].Epoch {
		s.byBroker[b.ID] = Session{Epoch: b.Epoch, Expires: now.Add(s.timeout), Offset: offset, Serving: serving}
	}
}

func (s *Sessions) end(id metadata.BrokerID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.byBroker, id)
}

// Of returns the session of a broker's current registration, expired or not.
func (s *Sessions) Of(b *metadata.Broker) (Session, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	session, ok := s.byBroker[b.ID]
	if !ok || session.Epoch != b.Epoch {
		return Session{Offset: -1}, false
	}
	return session, true
}

// Serving reports whether a broker is in touch and has its logs open.
func (s *Sessions) Serving(b *metadata.Broker, now time.Time) bool {
	session, _ := s.Of(b)
	return session.Serving && now.Before(session.Expires)
}

// serving visits those of the brokers whose offsets acknowledge, with their sessions.
func (s *Sessions) serving(brokers []*metadata.Broker) iter.Seq2[*metadata.Broker, Session] {
	return func(yield func(*metadata.Broker, Session) bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, b := range brokers {
			session := s.byBroker[b.ID]
			if b.Live() && !b.Reconciling && session.Epoch == b.Epoch && session.Serving && !yield(b, session) {
				return
			}
		}
	}
}

// TimedOut returns how many sessions have expired under this leader.
func (s *Sessions) TimedOut() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.timedOut
}

// expired returns the live brokers that have been silent for a whole session.
func (s *Sessions) expired(state *metadata.State, now time.Time) (silent []metadata.BrokerID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.extendAfterPause(now)
	for _, b := range state.Brokers() {
		if b.Live() && !now.Before(s.byBroker[b.ID].Expires) {
			silent = append(silent, b.ID)
		}
	}
	s.timedOut += int64(len(silent))
	return silent
}

// extendAfterPause gives brokers back the time for which this process stood still,
// when their heartbeats may be lying unread in its sockets.
func (s *Sessions) extendAfterPause(now time.Time) {
	stalled := now.Sub(s.checkedAt) - 2*s.CheckInterval()
	if stalled > 0 {
		for id, session := range s.byBroker {
			if session.Expires.After(s.checkedAt) {
				session.Expires = now.Add(min(session.Expires.Sub(now)+stalled, s.timeout))
				s.byBroker[id] = session
			}
		}
	}
	s.checkedAt = now
}
