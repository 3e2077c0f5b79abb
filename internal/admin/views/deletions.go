package views

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// maxQueuedPartitions bounds the partitions of queued topics that the blockers
// are summed over, to about a millisecond.
const maxQueuedPartitions = 20_000

// Deletions lists the pending deletions.
func (r *Reader) Deletions(_ context.Context, q adminapi.DeletionQuery) (adminapi.Deletions, error) {
	s, err := r.state()
	if err != nil {
		return adminapi.Deletions{}, err
	}
	return listDeletions(s, q, time.Now())
}

func listDeletions(s *metadata.State, q adminapi.DeletionQuery, now time.Time) (adminapi.Deletions, error) {
	page, err := pageOfBacklog(s, q, now)
	if err != nil {
		return adminapi.Deletions{}, err
	}
	view := adminapi.Deletions{
		Gauges: deletion.Measure(s), OldestAgeMs: deletion.OldestAge(s, now).Milliseconds(),
		Completed: s.Counts.DeletionsCompleted, ReplicasLeftBehind: s.Counts.ReplicasLeftBehind, InGrace: s.Counts.GraceTopics, Page: page,
	}
	view.Blockers, view.BlockersPartial = deletion.Summary(s, maxQueuedPartitions)
	return view, nil
}

// History lists the latest completed deletions, newest first.
func (r *Reader) History(_ context.Context, q adminapi.DeletionQuery) (adminapi.Page[adminapi.CompletedDeletion], error) {
	s, err := r.state()
	if err != nil {
		return adminapi.Page[adminapi.CompletedDeletion]{}, err
	}
	return listHistory(s, q)
}

func listHistory(s *metadata.State, q adminapi.DeletionQuery) (adminapi.Page[adminapi.CompletedDeletion], error) {
	p, err := newPager[[2]int64, adminapi.CompletedDeletion]("completed deletions", q.Query)
	if err != nil {
		return adminapi.Page[adminapi.CompletedDeletion]{}, err
	}
	for _, d := range slices.Backward(s.CompletedDeletions()) {
		key := [2]int64{d.CompletedAt, int64(d.Offset)}
		if q.Cursor != "" && slices.Compare(key[:], p.start.Key[:]) > 0 || q.Topic != "" && q.Topic != d.Name || !p.finds(d.Name) {
			continue
		}
		if p.endsAt(key) {
			break
		}
		p.add(describeCompleted(s, d), 0)
	}
	return p.Page, nil
}

func describeCompleted(s *metadata.State, d *metadata.Deletion) adminapi.CompletedDeletion {
	completed := adminapi.CompletedDeletion{
		Topic: d.Name, TopicID: d.Topic, RequestedBy: d.Request.By,
		RequestedAt: time.UnixMilli(d.Request.At).UTC(), CompletedAt: time.UnixMilli(d.CompletedAt).UTC(),
	}
	if shape := d.Shape; shape != nil {
		completed.Partitions, completed.ReplicationFactor, completed.Configs = shape.Partitions, shape.ReplicationFactor, shape.Config.Map()
	}
	for _, left := range deletion.LeftBehind(s, metadata.LeftKey{Name: d.Name, Topic: d.Topic}) {
		if left.TopicID != d.Topic {
			break
		}
		completed.LeftBehind = append(completed.LeftBehind, left)
	}
	return completed
}

// previewDeletion tells a caller no more of a topic than DeleteTopics would.
func (r *Reader) previewDeletion(_ context.Context, caller request.Caller, names []string) ([]adminapi.DeletionPreview, error) {
	s, err := r.state()
	if err != nil {
		return nil, err
	}
	rules, previews := deletion.Rules{Settings: r.Rules.Deletion}, make([]adminapi.DeletionPreview, len(names))
	for i, name := range names {
		t, err := rules.Preview(s, caller, name)
		if err != nil {
			previews[i] = adminapi.DeletionPreview{Topic: name, Error: kerr.TypedErrorForCode(request.Code(err)).Message, Message: err.Error()}
			continue
		}
		previews[i] = adminapi.DeletionPreview{
			Topic: name, Partitions: t.Size(), Replicas: t.Replicas(), Queued: t.Queued != nil,
			WaitsForReassignment: t.Reassigning() && rules.WaitForReassignment, GraceMs: rules.Guards.Grace(s, t).Milliseconds(),
		}
	}
	return previews, nil
}
