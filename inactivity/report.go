package inactivity

import (
	"cmp"
	"slices"
	"strings"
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
	Counts         map[string]int `json:"counts"`   // of all topics, by state
	Freeable       Total          `json:"freeable"` // of all topics too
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

	SizeBytes *int64    `json:"size_bytes,omitempty"` // of all its replicas, if they have been measured
	Creator   string    `json:"creator,omitempty"`
	CreatedAt time.Time `json:"created_at,omitzero"`
	AgeMs     *int64    `json:"age_ms,omitempty"`
}

// Page selects topics, in order of name.
type Page struct {
	From   string
	Limit  int
	States []string // all if empty
	Search string   // a part of the name, in any case
}

// Report describes the replicated state, so any node can give it.
func (c Config) Report(s *metadata.State, page Page) Report {
	settings, err := c.Settings(s)
	watch := s.Watch()
	r := Report{
		Action: settings.action(), DryRun: settings.dryRun, WatchedMs: int64(watch.Clock), Problem: watch.Problem,
		Warning: settings.Warning(), Counts: Counts(s), Freeable: freeable(s), Topics: []TopicReport{},
	}
	if r.Warning == "" && s.Format < metadata.Format2 {
		r.Warning = "sizes, creators and ages need format 2: run `controllerd quorum finalize`"
	}
	if err != nil {
		r.Problem = "the settings are in error: " + err.Error()
	}
	if watch.WholeAt != 0 {
		r.LastWholeSweep = time.UnixMilli(watch.WholeAt).UTC()
	}
	if len(page.States) > 0 && !slices.ContainsFunc(page.States, func(state string) bool { return r.Counts[state] > 0 }) {
		return r
	}
	search := strings.ToLower(page.Search)
	for name, id := range s.TopicNames(page.From) {
		if !strings.Contains(strings.ToLower(name), search) {
			continue
		}
		usage := s.Usage(id)
		if len(page.States) > 0 && !slices.Contains(page.States, shown(usage.Stage(), watch).String()) {
			continue
		}
		if len(r.Topics) == page.Limit {
			r.Next = name
			break
		}
		r.Topics = append(r.Topics, settings.describe(s, s.Topic(id)))
	}
	return r
}

// Describe gives one topic's line of the report.
func (c Config) Describe(s *metadata.State, t *metadata.Topic) TopicReport {
	settings, _ := c.Settings(s) // Report tells of an error
	return settings.describe(s, t)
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

func (s *Settings) describe(state *metadata.State, t *metadata.Topic) TopicReport {
	usage, watch := state.Usage(t.ID), state.Watch()
	p, stage := s.policy(t), shown(usage.Stage(), watch)
	r := TopicReport{
		Name: t.Name, State: stage.String(), Reason: usage.Reason, Mishap: usage.LastError, Mode: p.mode,
		MaxInactiveMs: p.limit.Milliseconds(),
	}
	if usage.Ends != 0 {
		r.IdleMs = int64(max(0, watch.Clock-usage.QuietSince))
	}
	if usage.Measured {
		r.SizeBytes = &usage.Bytes
	}
	if origin := state.Origin(t); origin != (metadata.Origin{}) {
		r.Creator, r.CreatedAt = origin.By, time.Unix(int64(origin.At), 0).UTC()
		r.AgeMs = new(max(0, state.Time-r.CreatedAt.UnixMilli()))
	}
	switch {
	case t.Queued != nil:
		r.Reason = "it is being deleted: see `controllerd deletions`"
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
