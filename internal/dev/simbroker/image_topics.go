package simbroker

import (
	"errors"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// maxPartitionGap bounds the room that one record can claim. Gaps arise because
// KRaft writes a topic's partitions in the order of a hash table.
const maxPartitionGap = 1 << 20

var errNoTopic = errors.New("no such topic")

func (im *Image) addTopic(r *kraft.Topic) error {
	if im.Topics[r.Name] != nil || im.TopicsByID[r.TopicID] != nil {
		return errors.New("the name or the id is taken")
	}
	topic := &Topic{Name: r.Name, ID: r.TopicID}
	im.Topics[topic.Name], im.TopicsByID[topic.ID] = topic, topic
	return nil
}

func (im *Image) removeTopic(id uuid.UUID) error {
	topic := im.TopicsByID[id]
	if topic == nil {
		return errNoTopic
	}
	for index := range topic.Partitions {
		delete(im.degraded, partitionID{id, int32(index)})
	}
	delete(im.Topics, topic.Name)
	delete(im.TopicsByID, id)
	delete(im.Configs, Resource{kraft.ConfigTopic, topic.Name})
	return nil
}

func (im *Image) addPartition(r *kraft.Partition) error {
	topic := im.TopicsByID[r.TopicID]
	if topic == nil {
		return errNoTopic
	}
	if r.PartitionID < 0 || int(r.PartitionID) > len(topic.Partitions)+maxPartitionGap {
		return errors.New("the partition id is out of range")
	}
	for next := int32(len(topic.Partitions)); next <= r.PartitionID; next++ {
		topic.Partitions = append(topic.Partitions, kraft.Partition{PartitionID: next, TopicID: topic.ID, Leader: kraft.NoLeader})
	}
	topic.Partitions[r.PartitionID] = *r
	return im.check(r)
}

func (im *Image) partition(id partitionID) *kraft.Partition {
	topic := im.TopicsByID[id.topic]
	if topic == nil || id.index < 0 || int(id.index) >= len(topic.Partitions) {
		return nil
	}
	return &topic.Partitions[id.index]
}

func (im *Image) changePartition(change *kraft.PartitionChange) error {
	p := im.partition(partitionID{change.TopicID, change.PartitionID})
	if p == nil {
		return errors.New("no such partition")
	}
	p.PartitionEpoch++
	if change.Leader != kraft.NoLeaderChange {
		p.Leader = change.Leader
		p.LeaderEpoch++
	}
	if change.LeaderRecoveryState != kraft.NoRecoveryChange {
		p.LeaderRecoveryState = change.LeaderRecoveryState
	}
	replace(&p.Replicas, change.Replicas)
	replace(&p.ISR, change.ISR)
	replace(&p.RemovingReplicas, change.RemovingReplicas)
	replace(&p.AddingReplicas, change.AddingReplicas)
	replace(&p.Directories, change.Directories)
	replace(&p.ELR, change.ELR)
	replace(&p.LastKnownELR, change.LastKnownELR)
	return im.check(p)
}

// check runs after every change to p.
func (im *Image) check(p *kraft.Partition) error {
	if len(p.Directories) > 0 && len(p.Directories) != len(p.Replicas) {
		return errors.New("directories and replicas differ in number")
	}
	id := partitionID{p.TopicID, p.PartitionID}
	if len(p.ISR) < len(p.Replicas) || p.LeaderRecoveryState == kraft.Recovering {
		im.degraded[id] = struct{}{}
	} else {
		delete(im.degraded, id)
	}
	return nil
}

// clearELR counts as a change of each partition that had anything to clear.
func (im *Image) clearELR(name string) error {
	topics := im.Topics
	if name != "" {
		if im.Topics[name] == nil {
			return errNoTopic
		}
		topics = map[string]*Topic{name: im.Topics[name]}
	}
	for _, topic := range topics {
		for i := range topic.Partitions {
			if p := &topic.Partitions[i]; len(p.ELR)+len(p.LastKnownELR) > 0 {
				p.ELR, p.LastKnownELR = nil, nil
				p.PartitionEpoch++
			}
		}
	}
	return nil
}
