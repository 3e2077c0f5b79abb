package deletion

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/statemachine"
)

// Pending is a topic whose deletion has not completed.
type Pending struct {
	Topic       string    `json:"topic"`
	TopicID     uuid.UUID `json:"topic_id"`
	RequestedAt time.Time `json:"requested_at"`
	RequestedBy string    `json:"requested_by"`
	AgeMs       int64     `json:"age_ms"`
	// Queued topics are still in the metadata, and can be undeleted. They are writable unless their grace says otherwise.
	Queued   bool   `json:"queued"`
	Grace    *Grace `json:"grace,omitempty"`
	Replicas int    `json:"replicas"`
	Waits    []Wait `json:"waits"`
}

// Grace is the time in which a deleted topic can still be brought back.
type Grace struct {
	Phase GracePhase `json:"phase"`
	// LeftMs is the time until the removal, without that for open transactions.
	LeftMs int64 `json:"left_ms"`
}

// GracePhase is how far a grace has come.
type GracePhase string

// The phases. The topic has leaders in the first, and again in the last, which only a tiered topic has.
const (
	AwaitsTransactions    GracePhase = "open_transactions"
	Offline               GracePhase = "offline"
	DeletesRemoteSegments GracePhase = "remote_deletion"
)

var gracePhases = [...]GracePhase{
	metadata.GraceWaiting: AwaitsTransactions, metadata.GraceSuspended: Offline, metadata.GraceEnding: DeletesRemoteSegments,
}

// GraceOf describes a topic's grace, or returns nil if it is in none.
func GraceOf(s *metadata.State, t *metadata.Topic) *Grace {
	if t.Grace == nil {
		return nil
	}
	left := max(0, t.Grace.Due-s.GraceClock)
	if t.Grace.Phase == metadata.GraceWaiting {
		left = t.Grace.Length
	}
	return &Grace{Phase: gracePhases[t.Grace.Phase], LeftMs: int64(left)}
}

// Reason says why a deletion waits.
type Reason string

// The reasons. All but Acknowledgement last until someone acts, or the
// reassignment ends.
const (
	Acknowledgement Reason = "acknowledgement"
	BrokerFenced    Reason = "broker_fenced"
	DirectoryFailed Reason = "directory_failed"
	Reassignment    Reason = "reassignment"
)

// Wait is one broker that a deletion waits for.
type Wait struct {
	Broker   int32  `json:"broker"`
	Replicas int    `json:"replicas"`
	Reason   Reason `json:"reason"`
	Detail   string `json:"detail"`
	// Command clears the wait. $BOOTSTRAP stands for a broker's address.
	Command string `json:"command,omitempty"`
}

// Place is a position in the backlog. The zero value is its start.
type Place struct {
	Queued  uuid.UUID       `json:"queued,omitzero"`
	Removed metadata.Offset `json:"removed,omitzero"` // if not zero, it is past every queued topic
}

// Entry is a topic in the backlog, before the work of describing it.
type Entry struct {
	Name  string
	Place Place

	queued  *metadata.Topic // or else
	removed *metadata.Deletion
}

// Backlog visits the pending topics from a place on: the queued ones, then the
// removed ones, oldest first. A topic only ever moves towards the end, so one
// who reads on from where they stopped misses none.
func Backlog(s *metadata.State, from Place) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if from.Removed == 0 {
			for t := range s.QueuedTopicsFrom(from.Queued) {
				if !yield(Entry{Name: t.Name, Place: Place{Queued: t.ID}, queued: t}) {
					return
				}
			}
		}
		for offset, del := range s.Deletions(from.Removed) {
			if !yield(Entry{Name: del.Name, Place: Place{Removed: offset}, removed: del}) {
				return
			}
		}
	}
}

// Describe says what the topic waits for.
func (e Entry) Describe(s *metadata.State, now time.Time) Pending {
	if e.queued != nil {
		return describeQueued(s, e.queued, now)
	}
	return describeRemoved(s, e.removed, now)
}

// Cost returns how many partitions, or brokers' directories, Describe looks at.
func (e Entry) Cost() int {
	switch {
	case e.queued == nil:
		return len(e.removed.Remaining)
	case e.queued.Grace != nil:
		return 1
	}
	return int(e.queued.Size())
}

// OldestAge returns how long the oldest pending deletion has waited. A grace does not count.
func OldestAge(s *metadata.State, now time.Time) time.Duration {
	oldest := now.UnixMilli()
	if at, ok := s.OldestQueuedRequest(); ok {
		oldest = min(oldest, at)
	}
	if at, ok := s.OldestDeleteRequest(); ok {
		oldest = min(oldest, at)
	}
	return now.Sub(time.UnixMilli(oldest)).Truncate(time.Millisecond)
}

func newPending(name string, id uuid.UUID, request metadata.DeleteRequest, now time.Time) Pending {
	return Pending{
		Topic: name, TopicID: id, Waits: []Wait{},
		RequestedAt: time.UnixMilli(request.At).UTC(), RequestedBy: request.By, AgeMs: max(0, now.UnixMilli()-request.At),
	}
}

func describeQueued(s *metadata.State, t *metadata.Topic, now time.Time) Pending {
	pending := newPending(t.Name, t.ID, *t.Queued, now)
	pending.Queued, pending.Replicas = true, t.Replicas()
	pending.Grace = GraceOf(s, t)
	if pending.Grace != nil {
		return pending
	}
	for index, p := range t.Partitions() {
		if !p.Reassigning() {
			continue
		}
		for _, broker := range statemachine.Lagging(p) {
			i := slices.IndexFunc(pending.Waits, func(w Wait) bool { return w.Broker == int32(broker) })
			if i >= 0 {
				pending.Waits[i].Replicas++
				continue
			}
			pending.Waits = append(pending.Waits, Wait{
				Broker: int32(broker), Replicas: 1, Reason: Reassignment, Detail: describeTarget(s, broker, index),
			})
		}
	}
	if len(pending.Waits) > 0 {
		command := cancelCommand(t)
		for i := range pending.Waits {
			pending.Waits[i].Command = command
		}
	}
	return pending
}

func describeRemoved(s *metadata.State, del *metadata.Deletion, now time.Time) Pending {
	pending := newPending(del.Name, del.Topic, del.Request, now)
	for _, replicas := range del.Remaining {
		wait := Wait{Broker: int32(replicas.Broker), Replicas: len(replicas.Partitions), Reason: reasonFor(s, replicas)}
		switch wait.Reason {
		case BrokerFenced:
			wait.Detail, wait.Command = remedyForFenced(s, replicas.Broker)
		case DirectoryFailed:
			wait.Detail = fmt.Sprintf("log directory %s has failed: restart broker %d with it repaired, or without it",
				s.DirID(replicas.Dir), replicas.Broker)
			wait.Command = fmt.Sprintf("kafka-server-stop.sh --node-id=%d && kafka-server-start.sh -daemon server.properties",
				replicas.Broker)
		default:
			wait.Detail = fmt.Sprintf("broker %d has not yet reported offset %d", replicas.Broker, del.Offset)
		}
		pending.Replicas += wait.Replicas
		pending.Waits = append(pending.Waits, wait)
	}
	return pending
}
