package inactivity

import (
	"cmp"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
)

// Report is one page of what is known of topics' use.
type Report struct {
	Action         string         `json:"action"` // close, delete or none
	DryRun         bool           `json:"dry_run"`
	LastWholeSweep time.Time      `json:"last_whole_sweep,omitzero"`
	WatchedMs      int64          `json:"watched_ms"`        // no idle time can exceed it
	Problem        string         `json:"problem,omitempty"` // why no topic can be called idle
	Warning        string         `json:"warning,omitempty"`
	Counts         map[string]int `json:"counts"` // of all topics, by state
	Topics         []TopicReport  `json:"topics"`
	Next           string         `json:"next,omitempty"` // the name that the next page starts from
}

// TopicReport is a topic's state, with the policy that applies to it.
type TopicReport struct {
	Name          string            `json:"name"`
	State         string            `json:"state"`
	Reason        string            `json:"reason"`
	IdleMs        int64             `json:"idle_ms"`
	DeleteInMs    *int64            `json:"delete_in_ms,omitempty"`
	Mishap        string            `json:"mishap,omitempty"` // the latest move that went wrong
	Mode          string            `json:"mode"`
	MaxInactiveMs int64             `json:"max_inactive_ms"`
	Overrides     map[string]string `json:"overrides,omitempty"` // the topic's own configs, which brokers hide
}

// Page selects topics, in order of name.
type Page struct {
	From   string
	Limit  int
	States []string // all if empty
}

// Report describes the replicated state, so any node can give it.
func (c Config) Report(s *metadata.State, page Page) Report {
	settings, err := c.Settings(s)
	watch := s.Watch()
	r := Report{
		Action: settings.action(), DryRun: settings.dryRun, WatchedMs: int64(watch.Clock), Problem: watch.Problem,
		Warning: settings.Warning(), Counts: Counts(s), Topics: []TopicReport{},
	}
	if err != nil {
		r.Problem = "the settings are in error: " + err.Error()
	}
	if watch.WholeAt != 0 {
		r.LastWholeSweep = time.UnixMilli(watch.WholeAt).UTC()
	}
	for name, id := range s.TopicNames(page.From) {
		usage := s.Usage(id)
		if len(page.States) > 0 && !slices.Contains(page.States, shown(usage.Stage(), watch).String()) {
			continue
		}
		if len(r.Topics) == page.Limit {
			r.Next = name
			break
		}
		r.Topics = append(r.Topics, settings.describe(s.Topic(id), usage, watch))
	}
	return r
}

// Counts returns the number of topics in each state.
func Counts(s *metadata.State) map[string]int {
	counts := make(map[string]int, metadata.Stages)
	for stage, n := range s.StageCounts() {
		counts[metadata.Stage(stage).String()] += 0
		counts[shown(metadata.Stage(stage), s.Watch()).String()] += n
	}
	return counts
}

// shown withdraws the verdicts that need every group to be in sight. That is
// done here, so that a broker's outage does not cost a record for each topic.
func shown(stage metadata.Stage, watch metadata.Watch) metadata.Stage {
	if watch.Problem != "" && stage >= metadata.StageIdle && stage <= metadata.StageDue {
		return metadata.StageUnknown
	}
	return stage
}

func (s *Settings) action() string {
	switch {
	case s.close:
		return "close"
	case s.delete:
		return "delete"
	}
	return "none"
}

func (s *Settings) describe(t *metadata.Topic, usage metadata.Usage, watch metadata.Watch) TopicReport {
	p, stage := s.policy(t), shown(usage.Stage(), watch)
	r := TopicReport{
		Name: t.Name, State: stage.String(), Reason: usage.Reason, Mishap: usage.LastError, Mode: p.mode,
		MaxInactiveMs: p.limit.Milliseconds(),
	}
	if usage.Ends != 0 {
		r.IdleMs = int64(max(0, watch.Clock-usage.QuietSince))
	}
	switch {
	case stage == metadata.StageUnknown:
		r.Reason = cmp.Or(watch.Problem, usage.Reason, "no sweep has seen it yet")
	case stage == metadata.StageDue && usage.Noticed:
		r.DeleteInMs = new(int64(max(0, usage.NoticedAt+watchTime(p.notice)-watch.Clock)))
	case stage == metadata.StageClosing:
		r.Reason = "it is moving to " + closeBrokersKey + ", or waits its turn"
	case stage == metadata.StageClosed && usage.Closure.Route == nil:
		r.Reason = "it is closed where it is, so brokers free nothing: " + closeBrokersKey + " names too few live brokers"
	case stage == metadata.StageClosed:
		r.Reason = "it is set aside until it is written to or subscribed to"
	}
	for _, f := range p.fields() {
		if value, ok := t.Config.Get(f.Key); ok {
			if r.Overrides == nil {
				r.Overrides = make(map[string]string)
			}
			r.Overrides[f.Key] = value
		}
	}
	return r
}
