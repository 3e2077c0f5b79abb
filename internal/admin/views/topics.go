package views

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// maxNameLength is that of a topic's name in Kafka.
const maxNameLength = 249

// TopicQuery asks for a page of topics.
type TopicQuery struct {
	Query
	// Search, if not empty, keeps the names that contain it, in any case.
	Search string `json:"search,omitempty"`
}

// Topics is a page of the live topics, by name.
type Topics struct {
	Total int `json:"total"` // of all topics, whatever the search
	Page[Topic]
}

// Topic is a live topic in figures.
type Topic struct {
	Name       string    `json:"name"`
	ID         uuid.UUID `json:"id"`
	Partitions int32     `json:"partitions"`
	// Replicas counts by state, and leaves out the states that have none.
	Replicas                  map[string]int `json:"replicas"`
	OfflinePartitions         int            `json:"offline_partitions"`
	UnderReplicatedPartitions int            `json:"under_replicated_partitions"`
	Reassignments             int            `json:"reassignments"`
	// Stage says how far the topic is from being used: active, idle, closed...
	Stage          string `json:"stage"`
	DeletionQueued bool   `json:"deletion_queued"`
}

// Topics lists and searches the topics.
func (r *Reader) Topics(_ context.Context, q TopicQuery) (Topics, error) {
	s, err := r.state()
	if err != nil {
		return Topics{}, err
	}
	return listTopics(s, q)
}

func listTopics(s *metadata.State, q TopicQuery) (Topics, error) {
	if len(q.Search) > maxNameLength {
		return Topics{}, request.Refuse(kerr.InvalidRequest, "The search is longer than a topic's name can be, %d characters.", maxNameLength)
	}
	p, err := newPager[string, Topic]("topics", q.Query)
	if err != nil {
		return Topics{}, err
	}
	search := strings.ToLower(q.Search)
	for name, id := range s.TopicNames(p.start.Key) {
		if p.endsAt(name) {
			break
		}
		if strings.Contains(strings.ToLower(name), search) {
			t := s.Topic(id)
			p.add(describeTopic(s, t), int(t.Size()))
		}
	}
	return Topics{Total: s.Counts.Topics, Page: p.Page}, nil
}

func describeTopic(s *metadata.State, t *metadata.Topic) Topic {
	topic := Topic{
		Name: t.Name, ID: t.ID, Partitions: t.Size(), Replicas: map[string]int{},
		Stage: s.Usage(t.ID).Stage().String(), DeletionQueued: t.Queued != nil,
	}
	var states [metadata.ReplicaNonExistent]int
	for _, p := range t.Partitions() {
		if p.Leader == metadata.NoLeader {
			topic.OfflinePartitions++
		}
		if p.Count(metadata.InISR) < len(p.Replicas)-p.Count(metadata.Adding) {
			topic.UnderReplicatedPartitions++
		}
		if p.Reassigning() {
			topic.Reassignments++
		}
		for _, replica := range p.Replicas {
			states[replica.State]++
		}
	}
	for state, replicas := range states {
		if replicas > 0 {
			topic.Replicas[metadata.ReplicaState(state).String()] = replicas
		}
	}
	return topic
}
