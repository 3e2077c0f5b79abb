package deletion

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/uuid"
	"github.com/controllerd/controllerd/statemachine"
)

// Pending is a topic whose deletion has not completed.
type Pending struct {
	Topic       string    `json:"topic"`
	TopicID     uuid.UUID `json:"topic_id"`
	RequestedAt time.Time `json:"requested_at"`
	RequestedBy string    `json:"requested_by"`
	AgeMs       int64     `json:"age_ms"`
	// Queued topics are still in the metadata, and writable.
	Queued   bool   `json:"queued"`
	Replicas int    `json:"replicas"`
	Waits    []Wait `json:"waits"`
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

// Backlog visits the pending topics: the queued ones, then the removed ones,
// oldest first. Describing one costs nothing until its function is called.
func Backlog(s *metadata.State, now time.Time) iter.Seq2[string, func() Pending] {
	return func(yield func(string, func() Pending) bool) {
		for t := range s.QueuedTopics() {
			if !yield(t.Name, func() Pending { return describeQueued(t, now) }) {
				return
			}
		}
		for _, del := range s.Deletions(0) {
			if !yield(del.Name, func() Pending { return describeRemoved(s, del, now) }) {
				return
			}
		}
	}
}

// OldestAge returns how long the oldest pending deletion has waited.
func OldestAge(s *metadata.State, now time.Time) time.Duration {
	oldest := now.UnixMilli()
	for t := range s.QueuedTopics() {
		oldest = min(oldest, t.Queued.At)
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

func describeQueued(t *metadata.Topic, now time.Time) Pending {
	pending := newPending(t.Name, t.ID, *t.Queued, now)
	pending.Queued, pending.Replicas = true, t.Replicas()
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
				Broker: int32(broker), Replicas: 1, Reason: Reassignment,
				Detail: fmt.Sprintf("a reassignment waits for broker %d to catch up, first on partition %d", broker, index),
			})
		}
	}
	for i := range pending.Waits {
		pending.Waits[i].Command = cancelCommand(t)
	}
	return pending
}

// cancelCommand needs no quoting of the name: a topic's has no character that
// the shell or JSON would take for anything else.
func cancelCommand(t *metadata.Topic) string {
	const most = 100 // partitions; the command that is shown next takes the rest
	var list []byte
	count := 0
	for index, p := range t.Partitions() {
		if p.Reassigning() && count < most {
			list = fmt.Appendf(list, `,{"topic":"%s","partition":%d,"replicas":[%d]}`, t.Name, index, p.Replicas[0].Broker)
			count++
		}
	}
	return fmt.Sprintf(`echo '{"version":1,"partitions":[%s]}' > cancel.json && `+
		`kafka-reassign-partitions.sh --bootstrap-server "$BOOTSTRAP" --cancel --reassignment-json-file cancel.json`, list[1:])
}

func describeRemoved(s *metadata.State, del *metadata.Deletion, now time.Time) Pending {
	pending := newPending(del.Name, del.Topic, del.Request, now)
	for _, share := range del.Shares {
		wait := Wait{Broker: int32(share.Broker), Replicas: len(share.Partitions)}
		switch obstacleTo(s, share) {
		case brokerFenced:
			wait.Reason = BrokerFenced
			wait.Detail = fmt.Sprintf("broker %d is fenced: start it, or unregister it if it is gone for good", share.Broker)
			wait.Command = fmt.Sprintf(`kafka-cluster.sh unregister --bootstrap-server "$BOOTSTRAP" --id %d`, share.Broker)
		case dirFailed:
			wait.Reason = DirectoryFailed
			wait.Detail = fmt.Sprintf("log directory %s has failed: restart broker %d with it repaired, or without it", s.DirID(share.Dir), share.Broker)
			wait.Command = fmt.Sprintf("kafka-server-stop.sh --node-id=%d && kafka-server-start.sh -daemon server.properties", share.Broker)
		case none, gone:
			wait.Reason = Acknowledgement
			wait.Detail = fmt.Sprintf("broker %d has not yet reported offset %d", share.Broker, del.Offset)
		}
		pending.Replicas += wait.Replicas
		pending.Waits = append(pending.Waits, wait)
	}
	return pending
}
