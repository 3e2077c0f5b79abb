package inactivity

import (
	"math"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

const (
	// effortPerTopic is the cost of a verdict, in the units of a draft's slice.
	effortPerTopic = 150
	// maxClosing bounds the queue that Move goes through each time. Other
	// topics wait for a later sweep.
	maxClosing = 2000
)

// Sweep judges every topic on one survey, in as many drafts as that takes.
type Sweep struct {
	// Expired are the topics whose notice has run out. They are deleted only
	// after a second survey: see Delete.
	Expired []uuid.UUID

	rules  *Rules
	survey *Survey
	now    time.Duration

	begun  bool
	clock  metadata.WatchTime
	blind  string
	next   metadata.PartitionID
	recent map[uuid.UUID]idlePeriod
}

// Sweep starts to judge a survey that has just ended.
func (r *Rules) Sweep(survey *Survey, now time.Duration) *Sweep {
	return &Sweep{rules: r, survey: survey, now: now, recent: make(map[uuid.UUID]idlePeriod)}
}

// Step judges topics until the draft is full, and reports whether all are done.
func (w *Sweep) Step(d *metadata.Draft) (done bool) {
	settings, err := w.rules.Config.Settings(&d.State)
	if !w.begun {
		w.begin(&d.State, settings.Interval)
	}
	if err != nil {
		w.blind = "the settings are in error: " + err.Error()
		w.finish(d)
		return true
	}
	purposes := w.rules.purposes(&d.State, w.survey)
	for !d.Full() {
		_, t := d.NextPartition(w.next)
		if t == nil {
			w.finish(d)
			return true
		}
		w.next = metadata.PartitionID{Topic: t.ID, Index: math.MaxInt32}
		d.Spend(effortPerTopic + 4*t.Replicas())
		if t.Queued == nil {
			w.judge(d, &settings, purposes, t)
		}
	}
	return false
}

// begin advances the clock by the time between two sweeps that both saw every
// group. A longer gap than was planned, as after a pause, was not watched.
func (w *Sweep) begin(s *metadata.State, interval time.Duration) {
	r := w.rules
	w.begun, w.clock, w.blind = true, s.Watch().Clock, w.survey.blindness(s)
	if r.watched && w.blind == "" {
		w.clock += watchTime(max(0, min(w.now-r.sweptAt, 2*interval)))
	}
}

func (w *Sweep) judge(d *metadata.Draft, settings *Settings, purposes purposes, t *metadata.Topic) {
	r := w.rules
	e := r.evaluate(&d.State, settings, t, w.survey, w.blind != "", w.clock)
	use, closure := e.verdict(purposes), d.Usage(t.ID).Closure
	if use.Ends == 0 && e.period.ends != 0 {
		w.recent[t.ID] = e.period
	}
	if closure.Open() && use.Noticed && !e.was.Noticed {
		r.Log.Info("an inactive topic is due for deletion", "topic", t.Name, "notice", e.policy.notice)
	}
	if !closure.Open() {
		use.Noticed, use.NoticedAt = false, 0 // closing promised to keep it
	}
	mark(d, t.ID, use)
	if bytes, measured := w.survey.Sizes[t.ID]; measured {
		markSize(d, t.ID, bytes)
	}
	switch {
	case closure.Stage == metadata.StageReopening:
	case !closure.Open() && (use.Verdict == metadata.StageActive || e.policy.exemption != ""):
		r.reopen(d, settings, t, use.Reason)
	case closure.Stage == metadata.StageClosed && closure.Route != nil:
		r.yieldIfReassigned(d, settings, t, closure)
	case closure.Route == nil && e.closes(use) && d.StageCounts()[metadata.StageClosing] < maxClosing:
		r.close(d, settings, t, use.Reason)
	case e.deletes(use) && len(w.Expired) < settings.maxDeletions:
		w.Expired = append(w.Expired, t.ID)
	}
}

func (w *Sweep) finish(d *metadata.Draft) {
	r := w.rules
	r.recent, r.watched, r.sweptAt = w.recent, w.blind == "", w.now
	if before := d.Watch(); w.blind != "" && (before.Problem == "" || before.SweptAt == 0) {
		r.Log.Warn("no topic will be closed or deleted until a sweep sees every group", "cause", w.blind)
	}
	editWatch(d, func(watch *metadata.Watch) {
		watch.Clock, watch.SweptAt, watch.Problem = w.clock, d.Time, w.blind
		if w.blind == "" {
			watch.WholeAt = d.Time
		}
	})
}

// Watching reports whether anything calls for sweeps at the state's time.
func (s *Settings) Watching(state *metadata.State, now time.Time) bool {
	return s.needed(state) || now.UnixMilli() < state.Watch().WantedUntil
}

func (s *Settings) needed(state *metadata.State) bool {
	counts := state.StageCounts()
	return s.close || s.delete || s.dryRun || counts[metadata.StageClosing]+counts[metadata.StageClosed]+counts[metadata.StageReopening] > 0
}

// lease is how long sweeps go on after someone has asked for the report: long
// enough, even from the middle, for a topic to become inactive.
func (s *Settings) lease() time.Duration { return 2 * (s.limit + day) }

// Lapsing reports whether someone who wants the report should have Want called.
func (s *Settings) Lapsing(state *metadata.State, now time.Time) bool {
	return !s.needed(state) && now.Add(s.lease()/2).UnixMilli() > state.Watch().WantedUntil
}

// Want keeps sweeps going for a while, though no action is on.
func (r *Rules) Want(d *metadata.Draft) {
	if settings, _ := r.Config.Settings(&d.State); settings.Lapsing(&d.State, time.UnixMilli(d.Time)) {
		editWatch(d, func(w *metadata.Watch) { w.WantedUntil = d.Time + settings.lease().Milliseconds() })
	}
}

// Rest notes that sweeps have stopped, so that their verdicts are out of date.
func (r *Rules) Rest(d *metadata.Draft) {
	r.recent, r.watched = nil, false
	editWatch(d, func(w *metadata.Watch) { w.SweptAt, w.Problem = 0, "topics are not being watched" })
}
