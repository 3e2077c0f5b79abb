package metadata

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// EventKind is what an event has changed.
type EventKind uint8

// The kinds. Their numbers are stored. A change to a partition has the first kind that fits.
const (
	PartitionOffline EventKind = iota
	UncleanElection
	PartitionMoved
	LeaderChanged
	ISRChanged
	ReplicaChanged

	BrokerRegistered // Value is its epoch
	BrokerUnfenced
	BrokerShuttingDown
	BrokerFenced
	BrokerUnregistered

	TopicCreated
	TopicGrown     // Value is its size
	ReplicasOnline // a broker's new replicas of a topic
	ClosureChanged // Value is a Stage
	DeletionQueued
	GraceChanged // Value is a GracePhase
	TopicUndeleted
	TopicRemoved     // Text is who asked for the deletion
	DeletionAdvanced // Value is the ReplicaState of a broker's replicas
	DeletionCompleted

	ConfigChanged // Value is the type of resource, and Topic its name
	FeatureChanged
	ControllerElected // Value is the node
	Remarked

	EventKinds
)

// OfPartition reports whether events of the kind have a partition's index, From and To.
func (k EventKind) OfPartition() bool { return k <= ReplicaChanged }

// noteRecord adds the event of a record that is about to be applied.
func (s *State) noteRecord(record Record) {
	switch r := record.(type) {
	case *Kafka:
		s.noteKafka(r.Record)
	case *AddPartitions:
		if r.Topic != s.history.scribe.created {
			s.noteTopic(TopicGrown, r.Topic, Event{Broker: NoBroker, Value: int64(r.First) + int64(len(r.Partitions))})
		}
	case *EndPreparation:
		if p, _ := s.prepared.Get(r.Preparation); r.Add && p.id != s.history.scribe.created {
			s.noteTopic(TopicGrown, p.id, Event{Broker: NoBroker, Value: int64(p.end())})
		}
	case *OnlineReplicas:
		s.noteTopic(ReplicasOnline, r.Topic, Event{Broker: r.Broker})
	case *MarkClosure:
		if r.Stage != s.Usage(r.Topic).Closure.Stage {
			s.noteTopic(ClosureChanged, r.Topic, Event{Broker: NoBroker, Value: int64(r.Stage)})
		}
	case *MarkTopic:
		switch t := s.Topic(r.Topic); {
		case t == nil:
		case t.Queued == nil && r.Queued != nil:
			s.noteTopic(DeletionQueued, r.Topic, Event{Broker: NoBroker})
		case t.Queued != nil && r.Queued == nil:
			s.noteTopic(TopicUndeleted, r.Topic, Event{Broker: NoBroker})
		}
	case *MarkGrace:
		if t := s.Topic(r.Topic); t != nil && r.Grace != nil && (t.Grace == nil || t.Grace.Phase != r.Grace.Phase) {
			s.noteTopic(GraceChanged, r.Topic, Event{Broker: NoBroker, Value: int64(r.Grace.Phase)})
		}
	case *RemoveTopic:
		s.noteTopic(TopicRemoved, r.Topic, Event{Broker: NoBroker, Text: clip(r.Request.By)})
	case *BeginEpoch:
		s.note(ControllerElected, func() Event { return Event{Broker: NoBroker, Value: int64(r.Leader)} })
	case *Remark:
		s.note(Remarked, func() Event { return Event{Broker: r.Broker, Text: r.Text} })
	}
}

func (s *State) noteKafka(record kraft.Record) {
	switch r := record.(type) {
	case *kraft.Topic:
		s.history.scribe.created = r.TopicID
		s.note(TopicCreated, func() Event { return Event{Topic: r.Name, Broker: NoBroker} })
	case *kraft.Config:
		s.note(ConfigChanged, func() Event { return s.describeConfig(r) })
	case *kraft.FeatureLevel:
		s.note(FeatureChanged, func() Event { return Event{Broker: NoBroker, Text: clip(r.Name), Value: int64(r.Level)} })
	case *kraft.RegisterBroker:
		s.noteBroker(BrokerRegistered, r.BrokerID, r.BrokerEpoch)
	case *kraft.UnregisterBroker:
		s.noteBroker(BrokerUnregistered, r.BrokerID, r.BrokerEpoch)
	case *kraft.BrokerRegistrationChange:
		switch {
		case r.Fenced == kraft.Fence:
			s.noteBroker(BrokerFenced, r.BrokerID, r.BrokerEpoch)
		case r.Fenced == kraft.Unfence:
			s.noteBroker(BrokerUnfenced, r.BrokerID, r.BrokerEpoch)
		case r.InControlledShutdown == kraft.EnterControlledShutdown:
			s.noteBroker(BrokerShuttingDown, r.BrokerID, r.BrokerEpoch)
		}
	}
}

func (s *State) noteBroker(kind EventKind, id int32, epoch int64) {
	s.note(kind, func() Event { return Event{Broker: BrokerID(id), Value: epoch} })
}

func (s *State) noteTopic(kind EventKind, id uuid.UUID, event Event) {
	s.note(kind, func() Event {
		if t := s.Topic(id); t != nil { // otherwise the record will be refused
			event.Topic = t.Name
		}
		return event
	})
}

func (s *State) notePartition(t *Topic, r *ChangePartition, from *Partition) {
	kind := ReplicaChanged
	switch newLeader := from.Leader != r.To.Leader; {
	case newLeader && r.To.Leader == NoLeader && !t.Suspended():
		kind = PartitionOffline
	case r.Unclean:
		kind = UncleanElection
	case r.Fields&(FieldReplicas|FieldAdding|FieldRemoving) != 0:
		kind = PartitionMoved
	case newLeader:
		kind = LeaderChanged
	case r.Fields&(FieldISR|FieldELR) != 0:
		kind = ISRChanged
	}
	s.note(kind, func() Event { return Event{Topic: t.Name, Value: int64(r.ID.Index), From: *from, To: r.To} })
}

func (s *State) noteDeletion(before *Deletion, states []ReplicaState, completed bool) {
	for i, replicas := range before.Remaining {
		// Every deletion starts so, which its removal has said already.
		if begins := replicas.State == ReplicaOffline && states[i] == ReplicaDeletionStarted; !begins && replicas.State != states[i] {
			s.note(DeletionAdvanced, func() Event { return Event{Topic: before.Name, Broker: replicas.Broker, Value: int64(states[i])} })
		}
	}
	if completed {
		s.note(DeletionCompleted, func() Event { return Event{Topic: before.Name, Broker: NoBroker} })
	}
}

// HiddenValue stands for a config's value that the history does not keep.
const HiddenValue = "[hidden]"

// plainEndings end the keys whose values are kept. The history outlives a value, so it
// goes by what cannot be a secret, and not by what one release knows to be one.
var plainEndings = []string{
	".ms", ".seconds", ".minutes", ".hours", ".bytes", ".size", ".messages", ".ratio", ".rate", ".threads", ".fetchers", ".connections",
	".replicas", ".brokers", ".enable", ".exempt", ".protected", "cleanup.policy", "compression.type", "timestamp.type",
}

// plainBeginnings begin our own keys, whose values are kept too. Those of the client that surveys brokers may hold logins.
var plainBeginnings = []string{
	"delete.topic.", "topic.policy.", "inactive.topics.mode", "inactive.topics.exclude", "inactive.topics.dry.run",
	"inactive.topics.delete.", "inactive.topics.move.",
}

func isPlain(key string) bool {
	return slices.ContainsFunc(plainEndings, func(ending string) bool { return strings.HasSuffix(key, ending) }) ||
		slices.ContainsFunc(plainBeginnings, func(beginning string) bool { return strings.HasPrefix(key, beginning) })
}

func (s *State) describeConfig(r *kraft.Config) Event {
	plain := isPlain(r.Name)
	keep := func(value string) *string {
		if !plain {
			return new(HiddenValue)
		}
		return new(clip(value))
	}
	event := Event{Topic: r.ResourceName, Broker: NoBroker, Value: int64(r.ResourceType), Text: clip(r.Name)}
	resource := Resource{kmsg.ConfigResourceType(r.ResourceType), r.ResourceName}
	if resource.Type != kmsg.ConfigResourceTypeTopic {
		event.Topic = clip(resource.Name)
	}
	if old, had := s.Config(resource).Get(r.Name); had {
		event.Old = keep(old)
	}
	if r.Value != nil {
		event.New = keep(*r.Value)
	}
	return event
}
