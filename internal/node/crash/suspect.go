package crash

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/internal/writer"
)

const (
	// coincidence is how far apart the signs of one death may be seen.
	coincidence = 2 * time.Second
	// absence is how long a broker may take to come to a new leader. A live one fetches twice a second.
	absence = time.Second
	// maxLookPause bounds the pause between looks at a suspect, which starts at nothing.
	maxLookPause = 20 * time.Millisecond
)

// suspect follows a broker whose listener is gone. It returns once the broker is
// fenced, or has outlived its listener.
func (w *watch) suspect(ctx context.Context, goneAt time.Time) {
	ctx, cancel := context.WithTimeout(ctx, w.Session)
	defer cancel()
	seen, since := w.FSM.Image(), goneAt
	for pause := time.Duration(0); sleep(ctx, pause); pause = min(2*pause+time.Millisecond, maxLookPause) {
		if leader := w.Controller.Leader(); leader != nil && w.left(leader, goneAt) {
			if fenced, err := leader.FenceCrashed(w.id, w.epoch); err == nil {
				if fenced {
					w.fenced.Add(1)
				}
				return
			}
		}
		image := w.FSM.Image()
		switch {
		case image.Epoch() != seen.Epoch():
			since = time.Now()
		case image.Position > seen.Position && time.Since(since) > coincidence:
			return // a leader is at work, and has had its chance to miss the broker
		}
		seen = image
	}
}

// left reports whether the broker has no connection to the leader, and none is to be expected.
func (w *watch) left(leader *writer.Leader, goneAt time.Time) bool {
	contact := w.Contacts.of(w.registration)
	if contact.open > 0 {
		return false
	}
	if contact.hungUpAt.After(leader.Feed.Began) && contact.hungUpAt.Sub(goneAt).Abs() < coincidence {
		return true
	}
	now := time.Now()
	for _, reader := range leader.Feed.Readers.List(now) {
		if reader.ID == w.id {
			return now.Sub(reader.LastFetch) > absence
		}
	}
	return now.Sub(leader.Feed.Began) > absence
}
