//go:build kafka

package differential

import (
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

const dirMark = 0xd1

// dir reads a log directory: a letter for one of the broker's own, a digit and
// a letter for another broker's, or the name of a reserved one.
func dir(broker int32, word string) [16]byte {
	switch word {
	case "migrating":
		return kraft.DirMigrating
	case "unassigned":
		return kraft.DirUnassigned
	case "lost":
		return kraft.DirLost
	}
	if len(word) == 2 {
		broker, word = number[int32](word[:1]), word[1:]
	}
	return [16]byte{0: dirMark, 13: byte(broker >> 8), 14: byte(broker), 15: word[0]}
}

func dirs(broker int32, word string) [][16]byte {
	return list(word, func(word string) [16]byte { return dir(broker, word) })
}

// register ID [FEATURE=MIN,MAX | FEATURE=~]... @dirs @life @clean @previous @rack @port @cluster @zk
func register(s *side, l line) kmsg.Request {
	it, req := l.first(), kmsg.NewPtrBrokerRegistrationRequest()
	req.Version, req.BrokerID = 3, number[int32](it.words[0])
	req.ClusterID = it.option("cluster", s.clusterID)
	req.IncarnationID = [16]byte{0: 0x11, 14: byte(req.BrokerID), 15: number[uint8](it.option("life", "1"))}
	req.LogDirs, req.Rack = dirs(req.BrokerID, it.option("dirs", "a")), nullable(it.option("rack", "~"))
	req.IsMigratingZkBroker = it.has("zk")
	req.PreviousBrokerEpoch = number[int64](it.option("previous", "-1"))
	if it.has("clean") {
		req.PreviousBrokerEpoch = s.epoch(req.BrokerID)
	}
	for _, name := range list(it.option("listeners", "PLAINTEXT"), text) {
		req.Listeners = append(req.Listeners, kmsg.BrokerRegistrationRequestListener{
			Name: name, Host: text(it.option("host", "localhost")),
			Port: number[uint16](it.option("port", "9092")), SecurityProtocol: number[int16](it.option("protocol", "0")),
		})
	}
	ranges := map[string]string{
		"metadata.version": "7,33", "kraft.version": "0,1", "transaction.version": "0,2", "group.version": "0,1",
		"eligible.leader.replicas.version": "0,1", "share.version": "0,2", "streams.version": "0,1",
	}
	if s.old {
		ranges = map[string]string{"metadata.version": "1,21", "kraft.version": "0,1"}
	}
	for _, word := range it.words[1:] {
		name, value, _ := strings.Cut(word, "=")
		ranges[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(ranges)) {
		if ranges[name] != "~" {
			levels := list(ranges[name], number[int16])
			req.Features = append(req.Features,
				kmsg.BrokerRegistrationRequestFeature{Name: name, MinSupportedVersion: levels[0], MaxSupportedVersion: levels[1]})
		}
	}
	return req
}

// sender returns a broker's epoch, or with @stale another.
func (s *side) sender(it item, broker int32) int64 {
	if it.has("stale") {
		return s.epoch(broker) + 1
	}
	return s.epoch(broker)
}

// beat ID @fence @shutdown @at=end|epoch|behind|future @failed @cordoned @stale
func heartbeat(s *side, l line) kmsg.Request {
	it, req := l.first(), kmsg.NewPtrBrokerHeartbeatRequest()
	req.BrokerID = number[int32](it.words[0])
	req.BrokerEpoch, req.WantFence, req.WantShutdown = s.sender(it, req.BrokerID), it.has("fence"), it.has("shutdown")
	req.CurrentMetadataOffset = map[string]int64{
		"end": s.end - 1, "epoch": req.BrokerEpoch, "behind": req.BrokerEpoch - 1, "future": s.end + 1000,
	}[it.option("at", "end")]
	req.OfflineLogDirs = dirs(req.BrokerID, it.option("failed", "-"))
	if it.has("cordoned") {
		req.CordonedLogDirs = dirs(req.BrokerID, it.options["cordoned"])
	}
	since(req, 1, it.has("failed"))
	since(req, 2, it.has("cordoned"))
	return req
}

// producer-ids ID @stale
func producerIDs(s *side, l line) kmsg.Request {
	broker := number[int32](l.first().words[0])
	return &kmsg.AllocateProducerIDsRequest{BrokerID: broker, BrokerEpoch: s.sender(l.first(), broker)}
}

// unregister ID
func unregisterBroker(_ *side, l line) kmsg.Request {
	return &kmsg.UnregisterBrokerRequest{BrokerID: number[int32](l.first().words[0])}
}

// isr TOPIC PARTITION MEMBERS @from @stale @leader-epoch=DELTA @epoch=DELTA @recovery @reborn=MEMBER @unknown=MEMBER
func alterPartition(s *side, l line) kmsg.Request {
	req := kmsg.NewPtrAlterPartitionRequest()
	req.BrokerID = s.partition(l.first()).Leader
	if l.first().has("from") {
		req.BrokerID = number[int32](l.first().options["from"])
	}
	req.BrokerEpoch = s.sender(l.first(), req.BrokerID)
	for _, it := range l.items {
		p := s.partition(it)
		ask := kmsg.AlterPartitionRequestTopicPartition{
			Partition: number[int32](it.words[1]), NewISR: numbers(it.words[2]),
			LeaderEpoch:         p.LeaderEpoch + number[int32](it.option("leader-epoch", "0")),
			PartitionEpoch:      p.PartitionEpoch + number[int32](it.option("epoch", "0")),
			LeaderRecoveryState: number[int8](it.option("recovery", "0")),
		}
		for _, member := range ask.NewISR {
			epoch := s.epoch(member)
			switch member {
			case number[int32](it.option("reborn", "-9")):
				epoch++
			case number[int32](it.option("unknown", "-9")):
				epoch = -1
			}
			ask.NewEpochISR = append(ask.NewEpochISR,
				kmsg.AlterPartitionRequestTopicPartitionNewEpochISR{BrokerID: member, BrokerEpoch: epoch})
		}
		since(req, 3, it.has("reborn"))
		req.Topics = append(req.Topics,
			kmsg.AlterPartitionRequestTopic{TopicID: s.topicID(it.word(0)), Partitions: []kmsg.AlterPartitionRequestTopicPartition{ask}})
	}
	return req
}

// assign TOPIC PARTITION BROKER DIR @stale
func assignDirs(s *side, l line) kmsg.Request {
	req := &kmsg.AssignReplicasToDirsRequest{BrokerID: number[int32](l.first().words[2])}
	req.BrokerEpoch = s.sender(l.first(), req.BrokerID)
	for _, it := range l.items {
		req.Directories = append(req.Directories, kmsg.AssignReplicasToDirsRequestDirectory{
			ID: dir(req.BrokerID, it.words[3]),
			Topics: []kmsg.AssignReplicasToDirsRequestDirectoryTopic{{
				TopicID:    s.topicID(it.word(0)),
				Partitions: []kmsg.AssignReplicasToDirsRequestDirectoryTopicPartition{{Partition: number[int32](it.words[1])}},
			}},
		})
	}
	return req
}
