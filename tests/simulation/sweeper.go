package simulation

import (
	"fmt"
	"time"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/sweeper/plan"
)

// inactivityProperties turn an action on, with times short enough for a run to pass many of them.
func (s shape) inactivityProperties() map[string]string {
	if s.inactive == "" {
		return nil
	}
	interval := s.sweepInterval.Milliseconds()
	properties := map[string]string{
		"inactive.topics." + s.inactive + ".enable": "true",

		"inactive.topics.check.interval.ms":   fmt.Sprint(interval),
		"inactive.topics.max.inactive.ms":     fmt.Sprint(4 * interval),
		"inactive.topics.delete.notice.ms":    fmt.Sprint(2 * interval),
		"inactive.topics.move.timeout.ms":     "20000",
		"inactive.topics.move.max.partitions": "2",
	}
	if s.inactive == "close" {
		properties["inactive.topics.close.brokers"] = fmt.Sprint(s.brokers-1, ",", s.brokers)
	}
	return properties
}

// sweeperLoop is one of the sweeper's goroutines. It ends with its leadership.
type sweeperLoop struct {
	*leader
	next   func(*metadata.State, time.Time) plan.Step
	busy   bool
	wakeAt time.Time
}

func newSweeperLoops(l *leader) []*sweeperLoop {
	schedule := &plan.Schedule{Config: l.InactivityConfig}
	return []*sweeperLoop{{leader: l, next: schedule.Next}, {leader: l, next: plan.NextMove}}
}

// wake takes the next step, if its time has come.
func (s *sweeperLoop) wake() {
	w := s.quorum.world
	if s.busy || w.now.Before(s.wakeAt) {
		return
	}
	step := s.next(s.State(), w.now)
	s.busy = true
	pause := func(bool) { s.busy, s.wakeAt = false, w.now.Add(step.Pause) }
	switch {
	case step.Job != nil:
		s.enqueue(step.Job, pause)
	case step.Sweep != nil:
		s.sweep(step.Sweep, pause)
	default:
		pause(true)
	}
}

func (s *sweeperLoop) sweep(sweep *plan.Sweep, ended func(ok bool)) {
	w := s.quorum.world
	clock := func() time.Duration { return w.now.Sub(w.began) }
	survey := &inactivity.Survey{Base: s.State(), Began: clock()}
	w.takeSurvey(survey, sweep.Subjects(survey.Base), func() {
		if w.quorum.leader != s.leader {
			return
		}
		s.enqueue(sweep.Judge(survey, clock), func(ok bool) {
			if ok && !sweep.Done() {
				s.sweep(sweep, ended)
			} else {
				ended(ok)
			}
		})
	})
}

// takeSurvey asks each live broker in a message of its own, so anything may happen in between.
func (w *world) takeSurvey(survey *inactivity.Survey, topics []*metadata.Topic, taken func()) {
	w.report.Surveys++
	survey.Logs, survey.Subscriptions = map[uuid.UUID][]inactivity.Log{}, map[string][]inactivity.Subscription{}
	for _, t := range topics {
		survey.Logs[t.ID] = make([]inactivity.Log, t.Size())
	}
	var live []*broker
	for _, b := range w.brokers {
		if survey.Base.Broker(metadata.BrokerID(b.id)).Live() {
			live = append(live, b)
		}
	}
	if len(live) == 0 {
		survey.Blind = "no broker is live"
		taken()
		return
	}
	awaited := len(live)
	for _, b := range live {
		w.send(func() {
			b.answerSurvey(survey, topics, b == live[0])
			awaited--
			if awaited > 0 {
				return
			}
			if w.bug.survey != nil {
				w.bug.survey(survey)
			}
			taken()
		})
	}
}

// answerSurvey gives the extent of the logs that the broker leads in the epoch
// that it is asked about, and if it is their coordinator, the groups.
func (b *broker) answerSurvey(survey *inactivity.Survey, topics []*metadata.Topic, coordinator bool) {
	if !b.serving() || b.cutOff {
		survey.Blind = fmt.Sprintf("broker %d does not answer", b.id)
		return
	}
	if coordinator {
		for name := range b.w.clients.subscribed {
			survey.Subscriptions[name] = []inactivity.Subscription{{Group: "readers"}}
		}
	}
	for _, t := range topics {
		for index, p := range t.Partitions() {
			id := metadata.PartitionID{Topic: t.ID, Index: index}
			if r := b.logs[id]; r.leads() && r.leaderEpoch == p.LeaderEpoch {
				end := r.last.length()
				survey.Logs[t.ID][index] = inactivity.Log{Start: int64(r.last.firstRetained()), End: int64(end), Known: true}
				b.w.clients.surveyed[id] = max(b.w.clients.surveyed[id], end)
			}
		}
	}
}
