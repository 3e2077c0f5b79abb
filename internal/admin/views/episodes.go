package views

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// The effort of finding an episode, and of showing an event, beside that of reading one.
const episodeEffort, exampleEffort = 10, 20

// Episodes lists the history. A topic need not exist any more.
func (r *Reader) Episodes(_ context.Context, q adminapi.EpisodeQuery) (adminapi.Episodes, error) {
	s, err := r.state()
	if err != nil {
		return adminapi.Episodes{}, err
	}
	return episodesOf(s, q)
}

func episodesOf(s *metadata.State, q adminapi.EpisodeQuery) (view adminapi.Episodes, err error) {
	bounds, _ := s.History()
	p, err := newPager[int64, adminapi.Episode]("the history", q.Query)
	if err := cmp.Or(err, checkEpisodeQuery(q), checkKept(s.Format, bounds)); err != nil {
		return view, err
	}
	before := int64(math.MaxInt64)
	if q.Cursor != "" {
		before = p.start.Key
	}
	for e := s.EpisodeBefore(before); e != nil && !p.endsAt(e.First+1); e = s.EpisodeBefore(e.First) {
		p.effort += episodeEffort
		if !overlaps(q, e.At, e.Until) {
			continue
		}
		p.effort += e.Listed
		if episode := describeEpisode(e, q); episode.Matched+episode.Unlisted > 0 {
			p.add(episode, exampleEffort*len(episode.Events))
		}
	}
	view = adminapi.Episodes{Page: p.Page, Began: moment(bounds.Since), DroppedUntil: map[string]time.Time{}}
	for kind, until := range bounds.DroppedUntil {
		if until != 0 {
			view.DroppedUntil[eventKinds[kind]] = moment(until)
		}
	}
	return view, nil
}

func checkEpisodeQuery(q adminapi.EpisodeQuery) error {
	switch {
	case q.Examples < 0 || q.Examples > adminapi.MaxExamples:
		return request.Refuse(kerr.InvalidRequest, "The examples must be from 1 to %d, not %d.", adminapi.MaxExamples, q.Examples)
	case q.Partition != nil && q.Topic == "":
		return request.Refuse(kerr.InvalidRequest, "A partition needs a topic.")
	case q.Partition != nil && *q.Partition < 0, q.Broker != nil && *q.Broker < 0:
		return request.Refuse(kerr.InvalidRequest, "No partition or broker has a negative number.")
	case !q.Until.IsZero() && q.Until.Before(q.Since):
		return request.Refuse(kerr.InvalidRequest, "The time ends before it begins.")
	}
	return nil
}

func checkKept(format metadata.Format, bounds metadata.HistoryBounds) error {
	if err := format.Allows("The history", metadata.Format2); err != nil {
		return request.Refuse(kerr.UnsupportedVersion,
			"Nothing is known of past elections, fencings or changes; `controllerd deletions --history` has the deletions. %v", err)
	}
	if bounds.Limit == 0 {
		return request.Refuse(kerr.PolicyViolation, "No history is kept, because the active controller has history.max.bytes=0.")
	}
	return nil
}

func moment(unixMs int64) time.Time { return time.UnixMilli(unixMs).UTC() }

func overlaps(q adminapi.EpisodeQuery, from, to int64) bool {
	return !moment(to).Before(q.Since) && (q.Until.IsZero() || !moment(from).After(q.Until))
}

func describeEpisode(e *metadata.Episode, q adminapi.EpisodeQuery) adminapi.Episode {
	episode := adminapi.Episode{
		Kind: eventKinds[e.Kind], Cause: e.Cause.Reason, By: e.Cause.By, Client: e.Cause.Client,
		At: moment(e.At), Until: moment(e.Until), Events: []adminapi.Event{},
	}
	lastListed := e.At
	for v := range e.Events() {
		lastListed = v.At
		if !selects(q, e.Kind, v) {
			continue
		}
		episode.Matched++
		if len(episode.Events) < cmp.Or(q.Examples, adminapi.DefaultExamples) {
			episode.Events = append(episode.Events, describeEvent(e.Kind, v))
		}
	}
	if overlaps(q, lastListed, e.Until) {
		episode.Unlisted = e.Count - e.Listed
	}
	return episode
}

// selects takes an event of a whole topic for one of each of its partitions.
func selects(q adminapi.EpisodeQuery, kind metadata.EventKind, v *metadata.Event) bool {
	topic, broker := subjectOf(kind, v)
	switch {
	case !overlaps(q, v.At, v.At), q.Topic != "" && q.Topic != topic, !contains(topic, q.Search):
		return false
	case !kind.OfPartition():
		return q.Broker == nil || metadata.BrokerID(*q.Broker) == broker
	case q.Partition != nil && int64(*q.Partition) != v.Value:
		return false
	}
	return q.Broker == nil || changesBroker(v, metadata.BrokerID(*q.Broker))
}

// changesBroker reports whether a broker's part in a partition has changed.
func changesBroker(v *metadata.Event, id metadata.BrokerID) bool {
	from, to := v.From.Replica(id), v.To.Replica(id)
	if from == nil || to == nil {
		return from != to
	}
	return *from != *to || (v.From.Leader == id) != (v.To.Leader == id)
}
