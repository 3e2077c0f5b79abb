package views

import (
	"iter"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// deletionStates are in order of urgency. A grace comes first, as it ends by itself and for good.
var deletionStates = []adminapi.DeletionState{adminapi.DeletionInGrace, adminapi.DeletionBlocked, adminapi.DeletionInProgress}

type backlogKey struct {
	deletion.Place
	Grace metadata.Grace `json:"grace,omitzero"` // while the graces are walked in the order of their ends
}

func pageOfBacklog(s *metadata.State, q adminapi.DeletionQuery, now time.Time) (adminapi.Page[deletion.Pending], error) {
	p, err := newPager[backlogKey, deletion.Pending]("deletions", q.Query)
	if err == nil && q.State != "" && !slices.Contains(deletionStates, q.State) {
		err = request.Refuse(kerr.InvalidRequest, "There is no state %.40q. There are %s.", q.State, deletionStates)
	}
	if err != nil {
		return adminapi.Page[deletion.Pending]{}, err
	}
	gauges, inGrace := deletion.Measure(s), s.Counts.GraceTopics
	wanted := func(state adminapi.DeletionState) bool { return q.State == "" || q.State == state }
	for from := range p.passes(
		wanted(adminapi.DeletionInGrace) && inGrace > 0,
		wanted(adminapi.DeletionBlocked) && gauges.IneligibleTopics > inGrace,
		wanted(adminapi.DeletionInProgress) && gauges.Topics > 0,
	) {
		walk := inOrder
		if q.Urgent && deletionStates[p.start.Rank] == adminapi.DeletionInGrace {
			walk = byEndOfGrace
		}
		for key, entry := range walk(s, from) {
			if p.endsAt(key) {
				break
			}
			state := stateOf(s, entry)
			if q.Topic != "" && q.Topic != entry.Name || !p.finds(entry.Name) || !wanted(state) || !p.takes(slices.Index(deletionStates, state)) {
				continue
			}
			p.effort += entry.Cost()
			if q.Broker == nil || waitsFor(s, entry, *q.Broker) {
				p.add(entry.Describe(s, now), 0)
			}
		}
	}
	return p.Page, nil
}

func inOrder(s *metadata.State, from backlogKey) iter.Seq2[backlogKey, deletion.Entry] {
	return func(yield func(backlogKey, deletion.Entry) bool) {
		for entry := range deletion.Backlog(s, from.Place) {
			if !yield(backlogKey{Place: entry.Place}, entry) {
				return
			}
		}
	}
}

func byEndOfGrace(s *metadata.State, from backlogKey) iter.Seq2[backlogKey, deletion.Entry] {
	return func(yield func(backlogKey, deletion.Entry) bool) {
		for t := range s.GracesFrom(from.Grace, from.Queued) {
			for entry := range deletion.Backlog(s, deletion.Place{Queued: t.ID}) { // of which the topic is the first
				if !yield(backlogKey{entry.Place, *t.Grace}, entry) {
					return
				}
				break
			}
		}
	}
}

func stateOf(s *metadata.State, entry deletion.Entry) adminapi.DeletionState {
	switch at := entry.Place; {
	case at.Removed == 0 && s.Topic(at.Queued).Grace != nil:
		return adminapi.DeletionInGrace
	case at.Removed == 0, s.NextDeletion(at.Removed).Has(metadata.ReplicaDeletionIneligible):
		return adminapi.DeletionBlocked
	}
	return adminapi.DeletionInProgress
}

func waitsFor(s *metadata.State, entry deletion.Entry, broker int32) bool {
	if offset := entry.Place.Removed; offset != 0 {
		return s.NextDeletion(offset).Awaits(metadata.BrokerID(broker))
	}
	return slices.ContainsFunc(entry.Describe(s, time.Time{}).Waits, func(w deletion.Wait) bool { return w.Broker == broker })
}
