package views

import (
	"context"
	"slices"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// DeletionQuery asks for a page of pending or completed deletions.
type DeletionQuery struct {
	Query
	// Topic, if not empty, leaves out the deletions of every other name.
	Topic string `json:"topic,omitempty"`
}

// Deletions is the backlog in figures, and a page of it: the queued topics,
// then the removed ones, oldest first. The figures ignore the query.
type Deletions struct {
	Gauges      deletion.Gauges `json:"gauges"`
	OldestAgeMs int64           `json:"oldest_age_ms"`
	// Completed and ReplicasLeftBehind count from when the cluster was created.
	Completed          int64 `json:"completed"`
	ReplicasLeftBehind int64 `json:"replicas_left_behind"`
	// Blockers sums the waits up. BlockersPartial means that the backlog is so
	// long that only its first part was counted.
	Blockers        []deletion.Blocker `json:"blockers"`
	BlockersPartial bool               `json:"blockers_partial"`
	Page[deletion.Pending]
}

// Deletions lists the pending deletions.
func (r *Reader) Deletions(_ context.Context, q DeletionQuery) (Deletions, error) {
	s, err := r.state()
	if err != nil {
		return Deletions{}, err
	}
	return listDeletions(s, q, time.Now())
}

func listDeletions(s *metadata.State, q DeletionQuery, now time.Time) (Deletions, error) {
	p, err := newPager[deletion.Place, deletion.Pending]("deletions", q.Query)
	if err != nil {
		return Deletions{}, err
	}
	for entry := range deletion.Backlog(s, p.start.Key) {
		if p.endsAt(entry.Place) {
			break
		}
		if q.Topic == "" || q.Topic == entry.Name {
			p.add(entry.Describe(s, now), entry.Cost())
		}
	}
	view := Deletions{
		Gauges: deletion.Measure(s), OldestAgeMs: deletion.OldestAge(s, now).Milliseconds(),
		Completed: s.Counts.DeletionsCompleted, ReplicasLeftBehind: s.Counts.ReplicasLeftBehind, Page: p.Page,
	}
	view.Blockers, view.BlockersPartial = deletion.Blockers(s, maxEffort)
	return view, nil
}

// CompletedDeletion says who deleted a topic, and when the last broker gave it up.
type CompletedDeletion struct {
	Topic       string    `json:"topic"`
	TopicID     uuid.UUID `json:"topic_id"`
	RequestedAt time.Time `json:"requested_at"`
	RequestedBy string    `json:"requested_by"`
	CompletedAt time.Time `json:"completed_at"`
}

// History lists the latest completed deletions, newest first.
func (r *Reader) History(_ context.Context, q DeletionQuery) (Page[CompletedDeletion], error) {
	s, err := r.state()
	if err != nil {
		return Page[CompletedDeletion]{}, err
	}
	return listHistory(s, q)
}

func listHistory(s *metadata.State, q DeletionQuery) (Page[CompletedDeletion], error) {
	p, err := newPager[[2]int64, CompletedDeletion]("completed deletions", q.Query)
	if err != nil {
		return Page[CompletedDeletion]{}, err
	}
	for _, d := range slices.Backward(s.CompletedDeletions()) {
		key := [2]int64{d.CompletedAt, int64(d.Offset)}
		if q.Cursor != "" && slices.Compare(key[:], p.start.Key[:]) > 0 || q.Topic != "" && q.Topic != d.Name {
			continue
		}
		if p.endsAt(key) {
			break
		}
		p.add(CompletedDeletion{
			Topic: d.Name, TopicID: d.Topic, RequestedBy: d.Request.By,
			RequestedAt: time.UnixMilli(d.Request.At).UTC(), CompletedAt: time.UnixMilli(d.CompletedAt).UTC(),
		}, 0)
	}
	return p.Page, nil
}
