//go:build kafka

package differential

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// create NAME [REPLICAS | KEY=VALUE]... @partitions @factor @ids @validate
func createTopics(_ *side, l line) kmsg.Request {
	req := &kmsg.CreateTopicsRequest{TimeoutMillis: timeoutMillis, ValidateOnly: l.first().has("validate")}
	since(req, 1, req.ValidateOnly)
	for _, it := range l.listed() {
		topic := kmsg.CreateTopicsRequestTopic{
			Topic: it.word(0), NumPartitions: number[int32](it.option("partitions", "-1")),
			ReplicationFactor: number[int16](it.option("factor", "-1")),
		}
		for _, word := range it.words[1:] {
			if key, value, ok := strings.Cut(word, "="); ok {
				topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: text(key), Value: nullable(value)})
			} else {
				topic.ReplicaAssignment = append(topic.ReplicaAssignment,
					kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(len(topic.ReplicaAssignment)), Replicas: numbers(word)})
			}
		}
		for i, id := range numbers(it.option("ids", "-")) {
			topic.ReplicaAssignment[i].Partition = id
		}
		req.Topics = append(req.Topics, topic)
	}
	return req
}

// delete NAME @id=NAME
func deleteTopics(s *side, l line) kmsg.Request {
	req := &kmsg.DeleteTopicsRequest{TimeoutMillis: timeoutMillis}
	for _, it := range l.listed() {
		topic := kmsg.DeleteTopicsRequestTopic{Topic: nullable(it.words[0])}
		if it.has("id") {
			topic.TopicID = s.topicID(it.options["id"])
		}
		since(req, 6, it.has("id") || topic.Topic == nil)
		req.Topics, req.TopicNames = append(req.Topics, topic), append(req.TopicNames, it.word(0))
	}
	return req
}

// grow NAME COUNT [REPLICAS]... @unassigned @validate
func createPartitions(_ *side, l line) kmsg.Request {
	req := &kmsg.CreatePartitionsRequest{TimeoutMillis: timeoutMillis, ValidateOnly: l.first().has("validate")}
	for _, it := range l.listed() {
		topic := kmsg.CreatePartitionsRequestTopic{Topic: it.word(0), Count: number[int32](it.words[1])}
		if it.has("unassigned") {
			topic.Assignment = []kmsg.CreatePartitionsRequestTopicAssignment{}
		}
		for _, word := range it.words[2:] {
			topic.Assignment = append(topic.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: numbers(word)})
		}
		req.Topics = append(req.Topics, topic)
	}
	return req
}

// reassign TOPIC PARTITION REPLICAS|~ @same-factor
func reassign(_ *side, l line) kmsg.Request {
	req := &kmsg.AlterPartitionAssignmentsRequest{TimeoutMillis: timeoutMillis, AllowReplicationFactorChange: !l.first().has("same-factor")}
	since(req, 1, !req.AllowReplicationFactorChange)
	for _, it := range l.listed() {
		ask := kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: number[int32](it.words[1])}
		if it.words[2] != "~" {
			ask.Replicas = numbers(it.words[2])
		}
		req.Topics = append(req.Topics,
			kmsg.AlterPartitionAssignmentsRequestTopic{
				Topic: it.word(0), Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{ask},
			})
	}
	return req
}

// moves [TOPIC PARTITIONS]
func listReassignments(_ *side, l line) kmsg.Request {
	req := &kmsg.ListPartitionReassignmentsRequest{TimeoutMillis: timeoutMillis}
	for _, it := range l.listed() {
		req.Topics = append(req.Topics, kmsg.ListPartitionReassignmentsRequestTopic{Topic: it.word(0), Partitions: numbers(it.words[1])})
	}
	return req
}

// elect [TOPIC PARTITIONS] @type=preferred|unclean
func electLeaders(_ *side, l line) kmsg.Request {
	req := &kmsg.ElectLeadersRequest{TimeoutMillis: timeoutMillis}
	req.ElectionType = code(l.first().option("type", "preferred"), map[string]int8{"preferred": 0, "unclean": 1})
	since(req, 1, req.ElectionType != 0)
	for _, it := range l.listed() {
		req.Topics = append(req.Topics, kmsg.ElectLeadersRequestTopic{Topic: it.word(0), Partitions: numbers(it.words[1])})
	}
	return req
}
