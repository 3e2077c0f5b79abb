package simbroker

import (
	"errors"
	"fmt"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// Image is the metadata that Kafka's records add up to. Quotas, ACLs and
// credentials are left out. Apply replaces a list and never edits one, so a
// shallow copy of a partition or a registration lasts.
type Image struct {
	Features       map[string]int16
	Brokers        map[int32]*kraft.RegisterBroker
	Topics         map[string]*Topic
	TopicsByID     map[uuid.UUID]*Topic
	Configs        map[Resource]map[string]string
	NextProducerID int64

	degraded map[partitionID]struct{} // recovering, or with a replica outside the ISR
}

// Topic holds its partitions in the order of their ids, each with the epochs
// that its change records imply.
type Topic struct {
	Name       string
	ID         uuid.UUID
	Partitions []kraft.Partition
}

// Resource is what a dynamic config belongs to.
type Resource struct {
	Type int8 // such as kraft.ConfigTopic
	Name string
}

type partitionID struct {
	topic uuid.UUID
	index int32
}

// NewImage returns the image of an empty log.
func NewImage() *Image {
	return &Image{
		Features:   map[string]int16{},
		Brokers:    map[int32]*kraft.RegisterBroker{},
		Topics:     map[string]*Topic{},
		TopicsByID: map[uuid.UUID]*Topic{},
		Configs:    map[Resource]map[string]string{},
		degraded:   map[partitionID]struct{}{},
	}
}

// Active reports whether a broker is registered, unfenced and not shutting down.
func (im *Image) Active(broker int32) bool {
	b := im.Brokers[broker]
	return b != nil && !b.Fenced && !b.InControlledShutdown
}

// Apply replays one record, and keeps its lists. It fails on a record that does
// not fit the image. Transaction markers are for the caller to handle.
func (im *Image) Apply(record kraft.Record) (err error) {
	switch r := record.(type) {
	case *kraft.FeatureLevel:
		im.setFeature(r.Name, r.Level)
	case *kraft.KRaftVersion:
		im.setFeature("kraft.version", r.Level)
	case *kraft.RegisterBroker:
		im.Brokers[r.BrokerID] = new(*r)
	case *kraft.BrokerRegistrationChange:
		err = im.changeBroker(r)
	case *kraft.FenceBroker:
		err = im.changeBroker(&kraft.BrokerRegistrationChange{BrokerID: r.BrokerID, BrokerEpoch: r.BrokerEpoch, Fenced: kraft.Fence})
	case *kraft.UnfenceBroker:
		err = im.changeBroker(&kraft.BrokerRegistrationChange{BrokerID: r.BrokerID, BrokerEpoch: r.BrokerEpoch, Fenced: kraft.Unfence})
	case *kraft.UnregisterBroker:
		delete(im.Brokers, r.BrokerID)
	case *kraft.Topic:
		err = im.addTopic(r)
	case *kraft.RemoveTopic:
		err = im.removeTopic(r.TopicID)
	case *kraft.Partition:
		err = im.addPartition(r)
	case *kraft.PartitionChange:
		err = im.changePartition(r)
	case *kraft.ClearELR:
		err = im.clearELR(r.TopicName)
	case *kraft.Config:
		im.setConfig(r)
	case *kraft.ProducerIDs:
		im.NextProducerID = r.NextProducerID
	case *kraft.BeginTransaction, *kraft.EndTransaction, *kraft.AbortTransaction:
		err = errors.New("a transaction marker has no place here")
	}
	if err != nil {
		return fmt.Errorf("apply %s %+v: %w", record.Type(), record, err)
	}
	return nil
}

func (im *Image) setFeature(name string, level int16) {
	im.Features[name] = level
	if level == 0 {
		delete(im.Features, name)
	}
}

func (im *Image) changeBroker(change *kraft.BrokerRegistrationChange) error {
	b := im.Brokers[change.BrokerID]
	if b == nil || b.BrokerEpoch != change.BrokerEpoch {
		return errors.New("no such broker in that epoch")
	}
	if change.Fenced != 0 {
		b.Fenced = change.Fenced == kraft.Fence
	}
	if change.InControlledShutdown == kraft.EnterControlledShutdown {
		b.InControlledShutdown = true
	}
	if len(change.LogDirs) > 0 {
		b.LogDirs = change.LogDirs
	}
	replace(&b.CordonedLogDirs, change.CordonedLogDirs)
	return nil
}

func (im *Image) setConfig(r *kraft.Config) {
	resource := Resource{r.ResourceType, r.ResourceName}
	values := im.Configs[resource]
	switch {
	case r.Value == nil:
		delete(values, r.Name)
		if len(values) == 0 {
			delete(im.Configs, resource)
		}
	case values == nil:
		im.Configs[resource] = map[string]string{r.Name: *r.Value}
	default:
		values[r.Name] = *r.Value
	}
}

// replace follows the rule of change records, where a nil list is no change.
func replace[T any](list *[]T, with []T) {
	if with != nil {
		*list = with
	}
}
