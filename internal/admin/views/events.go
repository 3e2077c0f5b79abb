package views

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/metadata"
)

var eventKinds = [metadata.EventKinds]string{
	metadata.PartitionOffline: "offline", metadata.UncleanElection: "unclean_election", metadata.PartitionMoved: "move",
	metadata.LeaderChanged: "election", metadata.ISRChanged: "isr", metadata.ReplicaChanged: "replica_state",

	metadata.BrokerRegistered: "registered", metadata.BrokerUnfenced: "unfenced", metadata.BrokerShuttingDown: "shutting_down",
	metadata.BrokerFenced: "fenced", metadata.BrokerUnregistered: "unregistered",

	metadata.TopicCreated: "created", metadata.TopicGrown: "grown", metadata.ReplicasOnline: "replicas_online",
	metadata.ClosureChanged: "closure", metadata.DeletionQueued: "deletion_queued", metadata.GraceChanged: "grace",
	metadata.TopicUndeleted: "undeleted", metadata.TopicRemoved: "removed", metadata.DeletionAdvanced: "replica_deletion",
	metadata.DeletionCompleted: "deleted",

	metadata.ConfigChanged: "config", metadata.FeatureChanged: "feature", metadata.ControllerElected: "controller", metadata.Remarked: "note",
}

var gracePhases = map[metadata.GracePhase]string{
	metadata.GraceWaiting:   "waits for its open transactions",
	metadata.GraceSuspended: "is offline, and can be undeleted",
	metadata.GraceEnding:    "has leaders again, to delete its remote segments",
}

// subjectOf returns the topic and the broker that an event names, where it does.
func subjectOf(kind metadata.EventKind, v *metadata.Event) (topic string, broker metadata.BrokerID) {
	resource := kmsg.ConfigResourceType(v.Value)
	if kind != metadata.ConfigChanged || resource == kmsg.ConfigResourceTypeTopic {
		return v.Topic, v.Broker
	}
	if id, err := strconv.ParseInt(v.Topic, 10, 32); err == nil && resource == kmsg.ConfigResourceTypeBroker {
		return "", metadata.BrokerID(id)
	}
	return "", metadata.NoBroker
}

func describeEvent(kind metadata.EventKind, v *metadata.Event) adminapi.Event {
	topic, broker := subjectOf(kind, v)
	event := adminapi.Event{Number: v.Number, At: moment(v.At), Topic: topic, Text: narrate(kind, v)}
	if broker != metadata.NoBroker {
		event.Broker = new(int32(broker))
	}
	if kind.OfPartition() {
		event.Partition, event.Before, event.After = new(int32(v.Value)), rolesOf(v.From), rolesOf(v.To)
	}
	return event
}

func rolesOf(p metadata.Partition) *adminapi.PartitionRoles {
	return &adminapi.PartitionRoles{
		Leader: int32(p.Leader), Replicas: p.AppendBrokers(nil),
		ISR: p.AppendMembers([]int32{}, metadata.InISR), ELR: p.AppendMembers([]int32{}, metadata.InELR),
	}
}

// narrate says what the kind of an event leaves open.
func narrate(kind metadata.EventKind, v *metadata.Event) string {
	if kind.OfPartition() {
		return narratePartition(v.From, v.To)
	}
	switch kind {
	case metadata.BrokerRegistered:
		return fmt.Sprintf("epoch %d", v.Value)
	case metadata.TopicGrown:
		return fmt.Sprintf("to %d partitions", v.Value)
	case metadata.ClosureChanged:
		if closure := (metadata.Closure{Stage: metadata.Stage(v.Value)}); !closure.Open() {
			return closure.Stage.String()
		}
		return "open"
	case metadata.GraceChanged:
		return gracePhases[metadata.GracePhase(v.Value)]
	case metadata.TopicRemoved:
		return "deleted by " + v.Text
	case metadata.DeletionAdvanced:
		return metadata.ReplicaState(v.Value).String()
	case metadata.ConfigChanged:
		return narrateConfig(v)
	case metadata.FeatureChanged:
		return fmt.Sprintf("%s is %d", v.Text, v.Value)
	case metadata.ControllerElected:
		return fmt.Sprintf("node %d is active", v.Value)
	default:
		return v.Text
	}
}

func narrateConfig(v *metadata.Event) string {
	value := func(text *string) string {
		if text == nil {
			return "unset"
		}
		return *text
	}
	text := fmt.Sprintf("%s %s -> %s", v.Text, value(v.Old), value(v.New))
	switch resource := kmsg.ConfigResourceType(v.Value); {
	case resource == kmsg.ConfigResourceTypeBroker && v.Topic == "":
		return "cluster default " + text
	case resource == kmsg.ConfigResourceTypeBroker, resource == kmsg.ConfigResourceTypeTopic:
		return text
	default:
		return fmt.Sprintf("%s %q: %s", resource, v.Topic, text)
	}
}

func narratePartition(from, to metadata.Partition) string {
	var parts []string
	compare := func(name string, brokers func(metadata.Partition) []int32) {
		if before, after := joinIDs(brokers(from)), joinIDs(brokers(to)); before != after {
			parts = append(parts, fmt.Sprintf("%s %s -> %s", name, before, after))
		}
	}
	members := func(role metadata.Role) func(metadata.Partition) []int32 {
		return func(p metadata.Partition) []int32 { // sorted, or a new order of the replicas would look like a change
			return slices.Sorted(slices.Values(p.AppendMembers(nil, role)))
		}
	}
	compare("leader", func(p metadata.Partition) []int32 {
		if p.Leader == metadata.NoLeader {
			return nil
		}
		return []int32{int32(p.Leader)}
	})
	compare("replicas", func(p metadata.Partition) []int32 { return p.AppendBrokers(nil) })
	compare("adding", members(metadata.Adding))
	compare("removing", members(metadata.Removing))
	compare("ISR", members(metadata.InISR))
	compare("ELR", members(metadata.InELR))
	for _, r := range to.Replicas {
		before := from.Replica(r.Broker)
		if before != nil && before.State != r.State {
			parts = append(parts, fmt.Sprintf("%d is %s", r.Broker, r.State))
		}
		if before != nil && before.Dir != r.Dir {
			parts = append(parts, fmt.Sprintf("%d is in another log directory", r.Broker))
		}
	}
	if from.Recovering && !to.Recovering {
		parts = append(parts, "the leader has recovered")
	}
	return strings.Join(parts, "; ")
}

func joinIDs(ids []int32) string {
	if len(ids) == 0 {
		return "none"
	}
	texts := make([]string, len(ids))
	for i, id := range ids {
		texts[i] = strconv.Itoa(int(id))
	}
	return strings.Join(texts, ",")
}
