package adminapi

import "time"

// DefaultExamples and MaxExamples bound the events that are shown of an episode.
const (
	DefaultExamples = 5
	MaxExamples     = 10_000
)

// EpisodesCommand returns the history. HistoryCommand is the older list of completed deletions.
var EpisodesCommand = describes[EpisodeQuery, Episodes]("view.episodes")

// EpisodeQuery selects the events that pass all of its filters.
type EpisodeQuery struct {
	Query
	Topic     string    `json:"topic,omitempty"`
	Partition *int32    `json:"partition,omitempty"`
	Broker    *int32    `json:"broker,omitempty"`
	Since     time.Time `json:"since,omitzero"`
	Until     time.Time `json:"until,omitzero"`
	// Examples is the most events to show of each episode. Zero means DefaultExamples.
	Examples int `json:"examples,omitempty"`
}

// Episodes is the history, newest first.
type Episodes struct {
	Page[Episode]
	// Began is when the quorum started to keep a history.
	Began time.Time `json:"began"`
	// DroppedUntil gives the kinds that have lost events to make room, each with the time of the last.
	DroppedUntil map[string]time.Time `json:"dropped_until"`
}

// Episode is a burst of events of one kind, with one cause.
type Episode struct {
	Kind   string    `json:"kind"`
	Cause  string    `json:"cause"`
	By     string    `json:"by,omitempty"`
	Client string    `json:"client,omitempty"`
	At     time.Time `json:"at"`
	Until  time.Time `json:"until"`
	// Matched counts the selected events, of which Events are the first.
	Matched int     `json:"matched"`
	Events  []Event `json:"events"`
	// Unlisted events were only counted, so any of them may be one that was asked for.
	Unlisted int `json:"unlisted"`
}

// Event is one change.
type Event struct {
	Number    int64     `json:"number"`
	At        time.Time `json:"at"`
	Topic     string    `json:"topic,omitempty"`
	Partition *int32    `json:"partition,omitempty"`
	Broker    *int32    `json:"broker,omitempty"`
	// Text is for people, and its wording may change.
	Text   string          `json:"text"`
	Before *PartitionRoles `json:"before,omitempty"`
	After  *PartitionRoles `json:"after,omitempty"`
}

// PartitionRoles is a partition on one side of an event.
type PartitionRoles struct {
	Leader   int32   `json:"leader"`
	Replicas []int32 `json:"replicas"`
	ISR      []int32 `json:"isr"`
	ELR      []int32 `json:"elr"`
}
