package views

import (
	"cmp"
	"context"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/writer"
)

// Brokers lists the brokers.
func (r *Reader) Brokers(ctx context.Context, q adminapi.Query) (adminapi.Brokers, error) {
	p, err := newPager[metadata.BrokerID, adminapi.Broker]("brokers", q)
	if err != nil {
		return adminapi.Brokers{}, err
	}
	s, err := r.state()
	if err != nil {
		return adminapi.Brokers{}, err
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
		broker.Session, broker.Fetch, broker.Blind = facts.Sessions[b.ID], facts.Fetches[b.ID], slices.Contains(facts.Blind, b.ID)
		p.add(broker, 0)
	}
	return adminapi.Brokers{Page: p.Page, Refused: latestOfEach(facts.Foreign, r.Foreign.List()), FromLeader: from}, nil
}

func describeBroker(s *metadata.State, b *metadata.Broker) adminapi.Broker {
	load := s.Load(b.ID)
	broker := adminapi.Broker{
		ID: int32(b.ID), State: adminapi.BrokerActive, Epoch: b.Epoch, Rack: b.Rack, Endpoints: []string{},
		Leaders: load.Leaders, Replicas: load.Replicas, Drained: b.Drained,
		Directories: orEmpty(b.Dirs), FailedDirectories: orEmpty(b.FailedDirs), CordonedDirectories: orEmpty(b.Cordoned),
	}
	if b.Fenced {
		broker.State = adminapi.BrokerFenced
	} else if b.ShuttingDown {
		broker.State = adminapi.BrokerShuttingDown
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

func latestOfEach(lists ...[]adminapi.ForeignBroker) []adminapi.ForeignBroker {
	all := slices.Concat(lists...)
	slices.SortFunc(all, func(a, b adminapi.ForeignBroker) int {
		return cmp.Or(cmp.Compare(a.Broker, b.Broker), b.LastSeen.Compare(a.LastSeen))
	})
	return orEmpty(slices.CompactFunc(all, func(a, b adminapi.ForeignBroker) bool { return a.Broker == b.Broker }))
}

func sessionsOf(leader *writer.Leader, s *metadata.State, now time.Time) map[metadata.BrokerID]*adminapi.Session {
	sessions := make(map[metadata.BrokerID]*adminapi.Session)
	for _, b := range s.Brokers() {
		if session, ok := leader.Feed.Sessions.Of(b); ok {
			sessions[b.ID] = &adminapi.Session{
				ExpiresInMs: max(0, session.Expires.Sub(now).Milliseconds()), Offset: int64(session.Offset), Serving: session.Serving,
			}
		}
	}
	return sessions
}

func fetchesOf(leader *writer.Leader, now time.Time) map[metadata.BrokerID]*adminapi.Fetch {
	fetches, released := make(map[metadata.BrokerID]*adminapi.Fetch), leader.Feed.Throttle.Released()
	for _, reader := range leader.Feed.Readers.List(now) {
		fetches[reader.ID] = &adminapi.Fetch{
			EndOffset: int64(reader.End), Lag: int64(max(0, released-reader.End)), LastFetchAgeMs: ageMs(reader.LastFetch, now),
		}
	}
	return fetches
}
