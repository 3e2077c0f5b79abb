package restore

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Report says what a state holds, and what carrying on from it would cost.
type Report struct {
	ClusterID    string          `json:"cluster_id"`
	Time         time.Time       `json:"time,omitzero"` // of its last change, if known
	Epoch        int32           `json:"epoch"`
	End          metadata.Offset `json:"end_offset"`
	Brokers      int             `json:"brokers"`
	Topics       int             `json:"topics"`
	Partitions   int             `json:"partitions"`
	FromKafkaLog bool            `json:"from_kafka_log"`
	// DryRun means that the dry run of inactive topics is turned on, since exemptions may be lost.
	DryRun bool `json:"inactive_topics_dry_run"`

	Losses []Loss `json:"losses"`
	// Newer names the brokers whose metadata log goes further.
	Newer []string `json:"newer"`
	// Unchecked brokers are those of whose replicas no view tells.
	Unchecked []metadata.BrokerID `json:"unchecked_brokers"`
}

// Harm is a way in which older metadata hurts a topic.
type Harm string

// The harms.
const (
	TopicLost     Harm = "topic_lost"     // created since
	PartitionLost Harm = "partition_lost" // added since
	ReplicaLost   Harm = "replica_lost"   // moved since
	StaleISR      Harm = "stale_isr"      // a replica that has fallen behind since may lead
	TopicRevived  Harm = "topic_revived"  // deleted since
)

// Loss is a harm to some partitions of a topic.
type Loss struct {
	Topic      string `json:"topic"`
	Harm       Harm   `json:"harm"`
	Partitions int    `json:"partitions"`
}

// Compare holds a history against what brokers know.
func Compare(h *History, views []*BrokerView) (Report, error) {
	r := Report{
		ClusterID: h.ClusterID, Epoch: h.LastEpoch, End: h.End, FromKafkaLog: h.FromKafkaLog, DryRun: h.needsDryRun(),
		Brokers: len(h.Brokers()), Topics: h.Counts.Topics, Partitions: h.Counts.Partitions,
	}
	if !h.FromKafkaLog {
		r.Time = time.UnixMilli(h.Time).UTC()
	}
	found := harms{}
	var checked []metadata.BrokerID
	for _, v := range views {
		if v.ClusterID != h.ClusterID {
			return r, fmt.Errorf("%s belongs to cluster %q, and the state to cluster %q", v.Name, v.ClusterID, h.ClusterID)
		}
		if v.Log != nil && v.Log.after(h) {
			r.Newer = append(r.Newer, v.Name)
		}
		found.compare(h.State, v)
		checked = append(checked, v.Brokers...)
	}
	for _, b := range h.Brokers() {
		if !slices.Contains(checked, b.ID) {
			r.Unchecked = append(r.Unchecked, b.ID)
		}
	}
	r.Losses = found.losses()
	return r, nil
}

// harms holds the partitions that each harm befalls, by topic name.
type harms map[string]map[Harm]map[int32]bool

func (found harms) add(topic string, harm Harm, index int32) {
	if found[topic] == nil {
		found[topic] = map[Harm]map[int32]bool{}
	}
	if found[topic][harm] == nil {
		found[topic][harm] = map[int32]bool{}
	}
	found[topic][harm][index] = true
}

func (found harms) compare(s *metadata.State, v *BrokerView) {
	deleted, seen := map[uuid.UUID]bool{}, map[uuid.UUID]bool{}
	for _, d := range s.Deletions(0) {
		deleted[d.Topic] = true
	}
	for _, p := range v.Partitions {
		seen[p.Topic] = true
		if harm := harmTo(s, p); harm != "" && !deleted[p.Topic] {
			found.add(p.Name, harm, p.Index)
		}
	}
	for id, t := range s.Topics() {
		for index := int32(0); v.SeesAllTopics && !seen[id] && index < t.Size(); index++ {
			found.add(t.Name, TopicRevived, index)
		}
	}
}

func harmTo(s *metadata.State, seen PartitionView) Harm {
	t := s.Topic(seen.Topic)
	if t == nil {
		return TopicLost
	}
	if !t.Has(seen.Index) {
		return PartitionLost
	}
	p := t.Partition(seen.Index)
	if slices.ContainsFunc(seen.Replicas, func(broker int32) bool { return p.Replica(metadata.BrokerID(broker)) == nil }) {
		return ReplicaLost
	}
	behind := func(r metadata.Replica) bool {
		return r.Is(metadata.InISR) && !slices.Contains(seen.ISR, int32(r.Broker))
	}
	if seen.ISR != nil && slices.ContainsFunc(p.Replicas, behind) {
		return StaleISR
	}
	return ""
}

func (found harms) losses() (losses []Loss) {
	for _, topic := range slices.Sorted(maps.Keys(found)) {
		for _, harm := range slices.Sorted(maps.Keys(found[topic])) {
			losses = append(losses, Loss{Topic: topic, Harm: harm, Partitions: len(found[topic][harm])})
		}
	}
	return losses
}
