package deletion

import (
	"iter"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Left is the replicas of a deleted topic whose files one broker may have kept.
type Left struct {
	Topic    string    `json:"topic"`
	TopicID  uuid.UUID `json:"topic_id"`
	Broker   int32     `json:"broker"`
	Replicas int       `json:"replicas"`
	Cause    Cause     `json:"cause"`
}

// Cause says why files may be left.
type Cause string

// The causes.
const (
	Stray         Cause = "stray" // the broker read of the removal before it opened its logs
	Unregistered  Cause = "unregistered"
	DirectoryGone Cause = "directory_gone"
)

var leftCauses = [...]Cause{metadata.LeftStray: Stray, metadata.LeftUnregistered: Unregistered, metadata.LeftDirectory: DirectoryGone}

// LeftBehind visits what brokers may have kept, in order of name, from a key on.
func LeftBehind(s *metadata.State, from metadata.LeftKey) iter.Seq2[metadata.LeftKey, Left] {
	return func(yield func(metadata.LeftKey, Left) bool) {
		for key, left := range s.LeftBehind(from) {
			if !yield(key, Left{key.Name, key.Topic, int32(key.Broker), left.Replicas, leftCauses[left.Cause]}) {
				return
			}
		}
	}
}

func noteLeft(d *metadata.Draft, del *metadata.Deletion, replicas metadata.BrokerReplicas, cause metadata.LeftCause) {
	if d.Format >= metadata.Format2 && d.LeftBehindCount() < metadata.MaxLeftBehind {
		d.Append(&metadata.MarkLeftBehind{LeftBehind: metadata.LeftBehind{
			LeftKey:  metadata.LeftKey{Name: del.Name, Topic: del.Topic, Broker: replicas.Broker},
			Replicas: len(replicas.Partitions), Cause: cause,
		}})
	}
}

// ClearLeft returns the function that records, a slice at a time, that a broker has
// nothing left of the topics that match. It adds their number to cleared.
func ClearLeft(broker metadata.BrokerID, matches func(topic uuid.UUID) bool, cleared *int) func(*metadata.Draft) (done bool) {
	const perStep, effort = 256, 20
	var next metadata.LeftKey
	return func(d *metadata.Draft) bool {
		for !d.Full() {
			var keys []metadata.LeftKey
			for key := range d.LeftBehind(next) {
				keys = append(keys, key)
				if len(keys) > perStep {
					break
				}
			}
			d.Spend(effort * len(keys))
			for _, key := range keys[:min(perStep, len(keys))] {
				if key.Broker == broker && matches(key.Topic) {
					d.Append(&metadata.MarkLeftBehind{LeftBehind: metadata.LeftBehind{LeftKey: key}})
					*cleared++
				}
			}
			if len(keys) <= perStep {
				return true
			}
			next = keys[perStep]
		}
		return false
	}
}

// Deleted returns those of some topics that this quorum remembers having removed. That
// it does not know a topic proves nothing: its state may be older than the broker's disk.
func Deleted(s *metadata.State, topics []uuid.UUID) []uuid.UUID {
	asked, deleted := make(map[uuid.UUID]bool, len(topics)), []uuid.UUID{}
	for _, id := range topics {
		asked[id] = true
	}
	found := func(id uuid.UUID) {
		if asked[id] && s.Topic(id) == nil {
			asked[id], deleted = false, append(deleted, id)
		}
	}
	for key := range s.LeftBehind(metadata.LeftKey{}) {
		found(key.Topic)
	}
	for _, del := range s.Deletions(0) {
		found(del.Topic)
	}
	for _, del := range s.CompletedDeletions() {
		found(del.Topic)
	}
	return deleted
}
