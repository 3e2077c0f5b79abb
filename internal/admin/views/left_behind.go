package views

import (
	"context"
	"fmt"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// LeftBehind lists the files that brokers may have kept of deleted topics.
func (r *Reader) LeftBehind(_ context.Context, q adminapi.DeletionQuery) (adminapi.LeftBehind, error) {
	s, err := r.state()
	if err != nil {
		return adminapi.LeftBehind{}, err
	}
	p, err := newPager[metadata.LeftKey, deletion.Left]("replicas left behind", q.Query)
	if err != nil {
		return adminapi.LeftBehind{}, err
	}
	if q.Cursor == "" {
		p.start.Key.Name = q.Topic
	}
	for key, left := range deletion.LeftBehind(s, p.start.Key) {
		if q.Topic != "" && left.Topic != q.Topic || p.endsAt(key) {
			break
		}
		if p.finds(left.Topic) {
			p.add(left, 0)
		}
	}
	view := adminapi.LeftBehind{Total: s.LeftBehindCount(), Page: p.Page}
	if view.Total >= metadata.MaxLeftBehind {
		view.Incomplete = fmt.Sprintf("the record is full, at %d entries", view.Total)
	} else if err := s.Format.Allows("The record of it", metadata.Format2); err != nil && s.Counts.ReplicasLeftBehind > 0 {
		view.Incomplete = fmt.Sprintf("brokers may have kept %d replicas of topics that only the leaders' logs name. %v",
			s.Counts.ReplicasLeftBehind, err)
	}
	return view, nil
}

func (r *Reader) deleted(_ context.Context, topics []uuid.UUID) ([]uuid.UUID, error) {
	s, err := r.state()
	if err != nil {
		return nil, err
	}
	return deletion.Deleted(s, topics), nil
}
