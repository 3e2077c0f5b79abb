package migrate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// topics is the part of a broker's image that holds topics and their configs.
type topics struct {
	byID    map[uuid.UUID]*topic
	configs map[string]map[string]string // by topic name
}

type topic struct {
	name       string
	partitions map[int32]*kraft.Partition
}

var errNoTopic = errors.New("its topic does not exist")

// apply reports whether the record is about topics.
func (ts *topics) apply(record kraft.Record) (bool, error) {
	switch r := record.(type) {
	case *kraft.Topic:
		if ts.byID[r.TopicID] != nil {
			return true, fmt.Errorf("topic id %s exists already", r.TopicID)
		}
		ts.byID[r.TopicID] = &topic{name: r.Name, partitions: map[int32]*kraft.Partition{}}
	case *kraft.RemoveTopic:
		if ts.byID[r.TopicID] == nil {
			return true, errNoTopic
		}
		delete(ts.configs, ts.byID[r.TopicID].name)
		delete(ts.byID, r.TopicID)
	case *kraft.Partition:
		if ts.byID[r.TopicID] == nil {
			return true, errNoTopic
		}
		ts.byID[r.TopicID].partitions[r.PartitionID] = r
	case *kraft.PartitionChange:
		t := ts.byID[r.TopicID]
		if t == nil || t.partitions[r.PartitionID] == nil {
			return true, errors.New("its partition does not exist")
		}
		change(t.partitions[r.PartitionID], r)
	case *kraft.ClearELR:
		ts.clearELR(r.TopicName)
	case *kraft.Config:
		return ts.configure(r), nil
	default:
		return false, nil
	}
	return true, nil
}

// change counts the epochs that the record implies.
func change(p *kraft.Partition, r *kraft.PartitionChange) {
	p.PartitionEpoch++
	if r.Leader != kraft.NoLeaderChange {
		p.Leader, p.LeaderEpoch = r.Leader, p.LeaderEpoch+1
	}
	if r.LeaderRecoveryState != kraft.NoRecoveryChange {
		p.LeaderRecoveryState = r.LeaderRecoveryState
	}
	restate(&p.Replicas, r.Replicas)
	restate(&p.Directories, r.Directories)
	restate(&p.ISR, r.ISR)
	restate(&p.ELR, r.ELR)
	restate(&p.LastKnownELR, r.LastKnownELR)
	restate(&p.AddingReplicas, r.AddingReplicas)
	restate(&p.RemovingReplicas, r.RemovingReplicas)
}

func restate[T any](list *[]T, stated []T) {
	if stated != nil {
		*list = stated
	}
}

// clearELR counts as a change of each partition that has anything to clear.
func (ts *topics) clearELR(name string) {
	for _, t := range ts.byID {
		if name != "" && name != t.name {
			continue
		}
		for _, p := range t.partitions {
			if len(p.ELR)+len(p.LastKnownELR) > 0 {
				p.ELR, p.LastKnownELR, p.PartitionEpoch = nil, nil, p.PartitionEpoch+1
			}
		}
	}
}

func (ts *topics) configure(r *kraft.Config) (ofTopic bool) {
	switch config := ts.configs[r.ResourceName]; {
	case r.ResourceType != kraft.ConfigTopic:
		return false
	case r.Value == nil:
		delete(config, r.Name)
	case config == nil:
		ts.configs[r.ResourceName] = map[string]string{r.Name: *r.Value}
	default:
		config[r.Name] = *r.Value
	}
	return true
}

// writeTopics moves the topics to the draft, which has the brokers.
func (im *importer) writeTopics(grownAt metadata.Offset) error {
	d, ts := im.draft, &im.topics
	for _, id := range slices.SortedFunc(maps.Keys(ts.byID), uuid.UUID.Compare) {
		t := ts.byID[id]
		delete(ts.byID, id)
		partitions, err := im.convertTopic(t)
		if err != nil {
			im.Blockers.Add(unsoundTopic, "topic %q: %v", t.name, err)
			delete(ts.configs, t.name)
			continue
		}
		d.Publish(&kraft.Topic{Name: t.name, TopicID: id})
		d.Append(&metadata.AddPartitions{Topic: id, Partitions: partitions})
		d.Append(&metadata.MarkTopic{Topic: id, GrownAt: grownAt})
		if err := d.Err(); err != nil {
			return fmt.Errorf("topic %q: %w", t.name, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ts.configs)) {
		if len(ts.configs[name]) > 0 && d.TopicNamed(name) == nil {
			im.Blockers.Add(orphanedConfig, "topic %q has configs", name)
			continue
		}
		for key, value := range ts.configs[name] {
			d.Publish(&kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: name, Name: key, Value: &value})
		}
	}
	return nil
}

func (im *importer) convertTopic(t *topic) ([]metadata.Partition, error) {
	partitions := make([]metadata.Partition, len(t.partitions))
	for index := range partitions {
		r := t.partitions[int32(index)]
		if r == nil {
			return nil, fmt.Errorf("partition %d is missing", index)
		}
		p, err := convert(im.draft, r)
		if err != nil {
			return nil, fmt.Errorf("partition %d: %w", index, err)
		}
		// KRaft can leave a broker in these lists after its replica has moved away,
		// where it could never be elected.
		if stale := slices.Concat(setRole(p, metadata.InELR, r.ELR), setRole(p, metadata.LastLeader, r.LastKnownELR)); len(stale) > 0 {
			im.Warnings.Add(staleELR, "brokers %v in %s-%d", stale, t.name, index)
			im.amended = true
		}
		partitions[index] = p
	}
	return partitions, nil
}

// convert leaves out the ELR.
func convert(d *metadata.Draft, r *kraft.Partition) (metadata.Partition, error) {
	p := metadata.Partition{Replicas: make([]metadata.Replica, len(r.Replicas)), Leadership: metadata.Leadership{
		Leader: metadata.BrokerID(r.Leader), LeaderEpoch: r.LeaderEpoch, PartitionEpoch: r.PartitionEpoch,
		Recovering: r.LeaderRecoveryState == kraft.Recovering,
	}}
	placed := slices.ContainsFunc(r.Directories, func(dir uuid.UUID) bool { return dir != kraft.DirMigrating })
	if placed && len(r.Directories) != len(r.Replicas) {
		return p, fmt.Errorf("it has %d replicas and %d directories", len(r.Replicas), len(r.Directories))
	}
	for i, broker := range r.Replicas {
		replica := metadata.Replica{Broker: metadata.BrokerID(broker), State: metadata.ReplicaOffline}
		if placed {
			replica.Dir = d.DirRef(r.Directories[i])
		}
		if d.CanServe(replica) {
			replica.State = metadata.ReplicaOnline
		}
		p.Replicas[i] = replica
	}
	unassigned := slices.Concat(
		setRole(p, metadata.InISR, r.ISR), setRole(p, metadata.Adding, r.AddingReplicas), setRole(p, metadata.Removing, r.RemovingReplicas),
	)
	if len(unassigned) > 0 {
		return p, fmt.Errorf("brokers %v are in its ISR or its reassignment, but have no replica", unassigned)
	}
	return p, nil
}

// setRole gives brokers' replicas a role, and returns the brokers that have none.
func setRole(p metadata.Partition, role metadata.Role, brokers []int32) (unassigned []int32) {
	for _, broker := range brokers {
		if replica := p.Replica(metadata.BrokerID(broker)); replica != nil {
			replica.Set(role, true)
		} else {
			unassigned = append(unassigned, broker)
		}
	}
	return unassigned
}
