package views

import (
	"cmp"
	"context"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Topics lists and searches the topics.
func (r *Reader) Topics(_ context.Context, q adminapi.TopicQuery) (adminapi.Topics, error) {
	s, err := r.state()
	if err != nil {
		return adminapi.Topics{}, err
	}
	view, err := listTopics(r.partitionFilter(s, q.PartitionFilter), q.Query)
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

func listTopics(f partitionFilter, q adminapi.Query) (adminapi.Topics, error) {
	p, err := newPager[string, adminapi.Topic]("topics", q)
	if err := cmp.Or(err, f.check()); err != nil {
		return adminapi.Topics{}, err
	}
	s := f.state
	for from := range p.passes(f.ranks()...) {
		for name, id := range s.TopicNames(from) {
			if p.endsAt(name) {
				break
			}
			if !p.finds(name) || f.excludes(s.Topic(id)) {
				continue
			}
			t := s.Topic(id)
			p.effort += int(t.Size())
			if rank, passes := f.judge(t); passes && p.takes(rank) {
				p.add(describeTopic(s, t, f.defaultMinISR), 0)
			}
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
