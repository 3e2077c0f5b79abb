package inactivity

import (
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// OffsetsTopic is the topic whose leaders coordinate the groups.
const OffsetsTopic = "__consumer_offsets"

// Survey is what the brokers said at one time. What it lacks is unknown.
type Survey struct {
	// Base is the state that told whom to ask.
	Base  *metadata.State
	Began time.Duration
	// Blind says why some group may be missing. It is empty only if none is.
	Blind string
	// Logs has an item for each partition of the topics that were asked about.
	Logs map[uuid.UUID][]Log
	// Subscriptions go by the name of the topic.
	Subscriptions map[string][]Subscription
	// DefaultCleanups has the log.cleanup.policy of each broker that tells it.
	DefaultCleanups []string
	// Sizes has the bytes of the topics of which every replica was measured. No verdict depends on them.
	Sizes map[uuid.UUID]int64
}

// Log is the extent of a partition. The zero value is an unknown one.
type Log struct {
	Start, End int64
	Known      bool
}

// Subscription is a group with a member or an offset on a topic.
type Subscription struct {
	Group     string
	Committed map[int32]int64 // the next offset to read, by partition
}

// Subjects returns the topics whose logs a sweep needs.
func (s *Settings) Subjects(state *metadata.State) (subjects []*metadata.Topic) {
	for _, t := range state.Topics() {
		if t.Grace == nil && s.policy(t).exemption == "" {
			subjects = append(subjects, t)
		}
	}
	return subjects
}

// blindness says why the survey may lack a group, given the state since reached.
func (v *Survey) blindness(s *metadata.State) string {
	if v.Blind != "" {
		return v.Blind
	}
	if !sameLeaders(v.Base.TopicNamed(OffsetsTopic), s.TopicNamed(OffsetsTopic)) {
		return "a group coordinator moved during the sweep"
	}
	for _, b := range s.Brokers() {
		if b.Live() && !v.Base.Broker(b.ID).Live() {
			return fmt.Sprintf("broker %d started during the sweep", b.ID)
		}
	}
	return ""
}

func sameLeaders(before, after *metadata.Topic) bool {
	if before == after {
		return true
	}
	if before == nil || after == nil || before.ID != after.ID || before.Size() != after.Size() {
		return false
	}
	for index, p := range after.Partitions() {
		if p.LeaderEpoch != before.Partition(index).LeaderEpoch {
			return false
		}
	}
	return true
}

// sighting is what a survey shows of one topic.
type sighting struct {
	ends    uint64 // a digest of the end offsets; zero unless all are known
	records int64
	doubt   string // why the topic cannot be called idle; set whenever ends is zero
}

func (v *Survey) sight(s *metadata.State, t *metadata.Topic) sighting {
	logs := v.Logs[t.ID]
	if len(logs) != int(t.Size()) {
		return sighting{doubt: "it changed after the brokers were asked"}
	}
	var seen sighting
	var buffer [8]byte
	digest := fnv.New64a()
	for index, p := range t.Partitions() {
		log := logs[index]
		switch {
		case p.Leader == metadata.NoLeader:
			return sighting{doubt: fmt.Sprintf("partition %d has no leader", index)}
		case !log.Known || log.Start < 0 || log.End < log.Start:
			return sighting{doubt: fmt.Sprintf("broker %d gave no offsets for partition %d", p.Leader, index)}
		}
		if i := slices.IndexFunc(p.Replicas, func(r metadata.Replica) bool { return !s.CanServe(r) }); i >= 0 && seen.doubt == "" {
			seen.doubt = fmt.Sprintf("the replica of partition %d on broker %d is offline", index, p.Replicas[i].Broker)
		}
		digest.Write(binary.BigEndian.AppendUint64(buffer[:0], uint64(log.End)))
		seen.records += log.End - log.Start
	}
	if seen.doubt == "" && !sameLeaders(v.Base.Topic(t.ID), t) {
		seen.doubt = "a leader changed during the sweep"
	}
	seen.ends = max(digest.Sum64(), 1)
	return seen
}

// subscriber returns the first group, by name, that keeps a topic active in a mode.
func (v *Survey) subscriber(t *metadata.Topic, mode string) (group string, found bool) {
	for _, sub := range v.Subscriptions[t.Name] {
		if (!found || sub.Group < group) && (mode != caughtUp || sub.mayLag(v.Logs[t.ID])) {
			group, found = sub.Group, true
		}
	}
	return group, found
}

// mayLag is false only if the group is known to have nothing left to read.
func (sub Subscription) mayLag(logs []Log) bool {
	for index, log := range logs {
		if !log.Known || max(log.Start, sub.Committed[int32(index)]) < log.End {
			return true
		}
	}
	return len(logs) == 0
}
