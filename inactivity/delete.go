package inactivity

import (
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// maxEvidenceAge bounds the time from the first question of the last look to
// the deletion. Use that begins within it goes unseen.
const maxEvidenceAge = 30 * time.Second

// Delete deletes an expired topic if a survey taken since its sweep still
// shows it empty and unused, under the settings as they are now.
func (r *Rules) Delete(d *metadata.Draft, id uuid.UUID, survey *Survey, now time.Duration) {
	t := d.Topic(id)
	settings, err := r.Config.Settings(&d.State)
	if t == nil || t.Queued != nil || err != nil || !d.Usage(id).Closure.Open() {
		return
	}
	blind := survey.blindness(&d.State)
	if blind == "" && now-survey.Began > maxEvidenceAge {
		blind = "the last look took too long"
	}
	e := r.evaluate(&d.State, &settings, t, survey, blind != "", d.Watch().Clock)
	use := e.verdict(r.purposes(&d.State, survey))
	if !e.deletes(use) {
		delete(r.recent, id)
		mark(d, id, use)
		r.Log.Info("a last look spares a topic that was due", "topic", t.Name, "state", use.Verdict, "reason", use.Reason, "unseen", blind)
		return
	}
	r.Log.Warn("deleting an inactive topic", "topic", t.Name, "topic_id", id, "partitions", t.Size(), "records", e.seen.records,
		"mode", e.policy.mode, "subscriptions", len(survey.Subscriptions[t.Name]),
		"idle", time.Duration(e.idle())*time.Millisecond, "due_for", time.Duration(e.clock-use.NoticedAt)*time.Millisecond,
		"evidence_age", now-survey.Began, "configs", t.Config)
	r.Deletions.Delete(d, t, "inactivity")
	editWatch(d, func(w *metadata.Watch) { w.Deleted++ })
}
