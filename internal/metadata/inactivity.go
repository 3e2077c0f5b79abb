package metadata

import (
	"iter"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata/cow"
)

// Stage is how far a topic is on the way from being used to being closed or
// deleted. The values are stored: add to the end.
type Stage uint8

// The stages. Those from StageClosing on belong to a Closure.
const (
	StageUnknown   Stage = iota
	StageExempt          // never judged
	StageActive          // written to or subscribed to
	StageIdle            // unused, but not for long enough
	StageInactive        // unused for long enough, and left as it is
	StageRetained        // would be deleted, but holds records
	StageDue             // to be deleted when its notice has run out
	StageClosing         // moving aside, or waiting its turn to
	StageClosed          // set aside, or closed where it is
	StageReopening       // moving back, or waiting its turn to
	Stages               // the number of stages
)

var stageNames = [Stages]string{"unknown", "exempt", "active", "idle", "inactive", "retained", "due", "closing", "closed", "reopening"}

func (s Stage) String() string { return stageNames[s] }

// WatchTime is a reading of the clock that measures idleness, in ms. It is not
// the time of day: it runs only while a leader can see every consumer group.
type WatchTime int64

// Watch is the state of the search for inactive topics.
type Watch struct {
	Clock WatchTime
	// SweptAt and WholeAt are the latest sweep, and the latest that saw every
	// group, in Unix ms. They are only ever shown.
	SweptAt, WholeAt int64
	// WantedUntil keeps sweeps going, for the report's sake, while no action is on.
	WantedUntil int64
	// Problem says why no topic can be called idle at present.
	Problem string

	Closed, Reopened, Deleted, MovesUndone int64 // since the cluster was created
}

// Use is the latest verdict on a topic. It is written only when it changes.
type Use struct {
	Verdict Stage
	Reason  string
	// Ends is a digest of the end offsets, which have not moved since
	// QuietSince. It is zero while the topic is active, so that a busy topic
	// costs no records.
	Ends       uint64
	QuietSince WatchTime
	// Noticed means that the notice of deletion has run since NoticedAt.
	Noticed   bool
	NoticedAt WatchTime
	// LastError tells of the latest move that was undone or given up.
	LastError string
}

// Closure is the progress of a closed topic. The zero value is an open one.
type Closure struct {
	Stage Stage
	// Started counts the partitions, from the first, whose move has begun.
	Started int32
	Route   *Route // nil for a topic that is closed where it is
}

// Route holds the brokers of each partition that the topic had when it was
// closed. It is never changed in place.
type Route struct{ Home, Aside [][]BrokerID }

// Open reports whether the topic is neither closed nor moving.
func (c Closure) Open() bool { return c.Stage == StageUnknown }

// Moving reports whether the topic is on its way aside or back.
func (c Closure) Moving() bool { return c.Stage == StageClosing || c.Stage == StageReopening }

// Usage is all that is known of how a topic is used.
type Usage struct {
	Use
	Closure Closure
	// Bytes is what all its replicas take on the brokers' disks, if Measured.
	Bytes    int64
	Measured bool
}

// Stage returns the closure's stage if there is one, and else the verdict.
func (u Usage) Stage() Stage {
	if u.Closure.Open() {
		return u.Verdict
	}
	return u.Closure.Stage
}

type usageIndex struct {
	byTopic cow.Map[uuid.UUID, Usage]
	moving  cow.Map[uuid.UUID, struct{}]
	counts  [Stages]int
	watch   Watch
}

// Watch returns the state of the search for inactive topics.
func (s *State) Watch() Watch { return s.usage.watch }

// Usage returns what is known of a topic's use.
func (s *State) Usage(topic uuid.UUID) Usage {
	u, _ := s.usage.byTopic.Get(topic)
	return u
}

// Usages visits the topics that have had a verdict.
func (s *State) Usages() iter.Seq2[uuid.UUID, Usage] { return s.usage.byTopic.All() }

// StageCounts returns the number of live topics at each stage.
func (s *State) StageCounts() [Stages]int {
	counts := s.usage.counts
	counts[StageUnknown] += s.Counts.Topics - s.usage.byTopic.Len()
	return counts
}

// MovingTopics visits the topics that are closing or reopening.
func (s *State) MovingTopics() iter.Seq[uuid.UUID] {
	return func(yield func(uuid.UUID) bool) {
		for id := range s.usage.moving.All() {
			if !yield(id) {
				return
			}
		}
	}
}

func (s *State) editUsage(topic uuid.UUID, change func(*Usage)) error {
	if s.Topic(topic) == nil {
		return faultf("topic %s does not exist", topic)
	}
	u := s.Usage(topic)
	change(&u)
	s.forgetUsage(topic)
	s.usage.byTopic.Set(s.editor, topic, u)
	s.usage.counts[u.Stage()]++
	if u.Closure.Moving() {
		s.usage.moving.Set(s.editor, topic, struct{}{})
	}
	return nil
}

func (s *State) forgetUsage(topic uuid.UUID) {
	if u, ok := s.usage.byTopic.Get(topic); ok {
		s.usage.byTopic.Delete(s.editor, topic)
		s.usage.moving.Delete(s.editor, topic)
		s.usage.counts[u.Stage()]--
	}
}
