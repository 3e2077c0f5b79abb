package views

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/writer"
	"github.com/controllerd/controllerd/transport"
)

// Brokers is a page of the registered brokers, in order of id.
type Brokers struct {
	Page[Broker]
	// Refused are the brokers from another history that the leader or this node
	// has turned away in the last minute.
	Refused []transport.Stranger `json:"refused"`
	FromLeader
}

// BrokerState says whether a broker may lead partitions.
type BrokerState string

// The states.
const (
	BrokerActive       BrokerState = "active"
	BrokerShuttingDown BrokerState = "shutting_down"
	BrokerFenced       BrokerState = "fenced"
)

// Broker is a registered broker.
type Broker struct {
	ID        int32       `json:"id"`
	State     BrokerState `json:"state"`
	Epoch     int64       `json:"epoch"`
	Rack      *string     `json:"rack"`
	Endpoints []string    `json:"endpoints"` // as LISTENER://host:port
	// Leaders and Replicas count what it holds of the live topics.
	Leaders  int `json:"leaders"`
	Replicas int `json:"replicas"`

	Directories         []uuid.UUID `json:"directories"`
	FailedDirectories   []uuid.UUID `json:"failed_directories"`
	CordonedDirectories []uuid.UUID `json:"cordoned_directories"`

	// Session and Fetch are nil if the leader has none, or could not be asked.
	Session *Session `json:"session"`
	Fetch   *Fetch   `json:"fetch"`
}

// Session is what a broker's heartbeats tell the leader.
type Session struct {
	ExpiresInMs int64 `json:"expires_in_ms"` // zero once it has expired
	// Offset is the last record that the broker has applied, or -1.
	Offset int64 `json:"offset"`
	// Serving means that its logs are open.
	Serving bool `json:"serving"`
}

// Fetch is how far a broker has read the metadata log.
type Fetch struct {
	EndOffset int64 `json:"end_offset"`
	// Lag counts the records that it could read and has not.
	Lag            int64  `json:"lag"`
	LastFetchAgeMs *int64 `json:"last_fetch_age_ms"`
}

// Brokers lists the brokers.
func (r *Reader) Brokers(ctx context.Context, q Query) (Brokers, error) {
	p, err := newPager[metadata.BrokerID, Broker]("brokers", q)
	if err != nil {
		return Brokers{}, err
	}
	s, err := r.state()
	if err != nil {
		return Brokers{}, err
	}
	facts, from := r.facts(ctx)
	for _, b := range s.Brokers() {
		if b.ID < p.start.Key {
			continue
		}
		if p.endsAt(b.ID) {
			break
		}
		broker := describeBroker(s, b)
		broker.Session, broker.Fetch = facts.Sessions[b.ID], facts.Fetches[b.ID]
		p.add(broker, 0)
	}
	return Brokers{Page: p.Page, Refused: latestOfEach(facts.Strangers, r.Strangers()), FromLeader: from}, nil
}

func describeBroker(s *metadata.State, b *metadata.Broker) Broker {
	load := s.Load(b.ID)
	broker := Broker{
		ID: int32(b.ID), State: BrokerActive, Epoch: b.Epoch, Rack: b.Rack, Endpoints: []string{},
		Leaders: load.Leaders, Replicas: load.Replicas,
		Directories: orEmpty(b.Dirs), FailedDirectories: orEmpty(b.FailedDirs), CordonedDirectories: orEmpty(b.Cordoned),
	}
	if b.Fenced {
		broker.State = BrokerFenced
	} else if b.ShuttingDown {
		broker.State = BrokerShuttingDown
	}
	for _, e := range b.Endpoints {
		broker.Endpoints = append(broker.Endpoints, e.Name+"://"+net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port))))
	}
	return broker
}

// orEmpty keeps a list from being null in JSON.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

func latestOfEach(lists ...[]transport.Stranger) []transport.Stranger {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b transport.Stranger) int {
		return cmp.Or(cmp.Compare(a.Broker, b.Broker), b.LastSeen.Compare(a.LastSeen))
	})
	return orEmpty(slices.CompactFunc(all, func(a, b transport.Stranger) bool { return a.Broker == b.Broker }))
}

func sessionsOf(leader *writer.Leader, s *metadata.State, now time.Time) map[metadata.BrokerID]*Session {
	sessions := make(map[metadata.BrokerID]*Session)
	for _, b := range s.Brokers() {
		if session, ok := leader.Brokers.Sessions.Of(b); ok {
			sessions[b.ID] = &Session{
				ExpiresInMs: max(0, session.Expires.Sub(now).Milliseconds()), Offset: int64(session.Offset), Serving: session.Serving,
			}
		}
	}
	return sessions
}

func fetchesOf(leader *writer.Leader, now time.Time) map[metadata.BrokerID]*Fetch {
	fetches, released := make(map[metadata.BrokerID]*Fetch), leader.ISR.Throttle.Released()
	for _, reader := range leader.Readers.List(now) {
		fetches[reader.ID] = &Fetch{
			EndOffset: int64(reader.End), Lag: int64(max(0, released-reader.End)), LastFetchAgeMs: ageMs(reader.LastFetch, now),
		}
	}
	return fetches
}
