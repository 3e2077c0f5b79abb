package views

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// maxNameLength is that of a topic's name in Kafka.
const maxNameLength = 249

var conditions = map[adminapi.Condition]func(*adminapi.Topic) bool{
	"":                       func(*adminapi.Topic) bool { return true },
	adminapi.Offline:         func(t *adminapi.Topic) bool { return t.OfflinePartitions > 0 },
	adminapi.UnderReplicated: func(t *adminapi.Topic) bool { return t.UnderReplicatedPartitions > 0 },
	adminapi.UnderMinISR:     func(t *adminapi.Topic) bool { return t.UnderMinISRPartitions > 0 },
}

// Topics lists and searches the topics.
func (r *Reader) Topics(_ context.Context, q adminapi.TopicQuery) (adminapi.Topics, error) {
	s, err := r.state()
	if err != nil {
		return adminapi.Topics{}, err
	}
	view, err := listTopics(s, r.Rules.Machine.DefaultMinISR(s), q)
	for i := range view.Items {
		r.addProtection(s, &view.Items[i])
	}
	return view, err
}

func (r *Reader) addProtection(s *metadata.State, topic *adminapi.Topic) {
	if t := s.Topic(topic.ID); t != nil {
		topic.Protection = r.Rules.Deletion.Guards.Protection(s, t)
	}
}

func listTopics(s *metadata.State, defaultMinISR int, q adminapi.TopicQuery) (adminapi.Topics, error) {
	if len(q.Search) > maxNameLength {
		return adminapi.Topics{}, request.Refuse(kerr.InvalidRequest,
			"The search is longer than a topic's name can be, %d characters.", maxNameLength)
	}
	selects, known := conditions[q.With]
	if !known {
		return adminapi.Topics{}, request.Refuse(kerr.InvalidRequest, "There is no condition %.40q. There are %s, %s and %s.",
			q.With, adminapi.Offline, adminapi.UnderReplicated, adminapi.UnderMinISR)
	}
	p, err := newPager[string, adminapi.Topic]("topics", q.Query)
	if err != nil {
		return adminapi.Topics{}, err
	}
	search := strings.ToLower(q.Search)
	for name, id := range s.TopicNames(p.start.Key) {
		if p.endsAt(name) {
			break
		}
		if !strings.Contains(strings.ToLower(name), search) {
			continue
		}
		topic := describeTopic(s, s.Topic(id), defaultMinISR)
		p.effort += int(topic.Partitions)
		if selects(&topic) {
			p.add(topic, 0)
		}
	}
	return adminapi.Topics{Total: s.Counts.Topics, Page: p.Page}, nil
}

func describeTopic(s *metadata.State, t *metadata.Topic, defaultMinISR int) adminapi.Topic {
	topic := adminapi.Topic{
		Name: t.Name, ID: t.ID, Partitions: t.Size(), Replicas: map[string]int{},
		Stage: s.Usage(t.ID).Stage().String(), DeletionQueued: t.Queued != nil, Grace: deletion.GraceOf(s, t),
	}
	minISR := t.Config.MinISR(defaultMinISR)
	var states [metadata.ReplicaNonExistent]int
	for _, p := range t.Partitions() {
		if p.Leader == metadata.NoLeader && !t.Suspended() {
			topic.OfflinePartitions++
		}
		if p.UnderReplicated() && !t.Suspended() {
			topic.UnderReplicatedPartitions++
		}
		if p.UnderMinISR(minISR) && !t.Suspended() {
			topic.UnderMinISRPartitions++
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
