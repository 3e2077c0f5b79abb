package restore

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node/datadir"
)

// BrokerView is what one broker knows of the cluster.
type BrokerView struct {
	Name       string
	ClusterID  string
	Brokers    []metadata.BrokerID // those whose replicas it tells of
	Partitions []PartitionView
	// SeesAllTopics holds unless it knows only its own replicas.
	SeesAllTopics bool
	// Log is its copy of the metadata log, if that could be read.
	Log *History
}

// PartitionView is a partition as a broker knows it.
type PartitionView struct {
	metadata.PartitionID
	Name                        string
	Replicas, ISR               []int32 // the ISR is nil if unknown
	LeaderEpoch, PartitionEpoch int32
}

// AskBroker returns the view of a running broker, which needs no controller to give it.
func AskBroker(ctx context.Context, name string, broker kmsg.Requestor) (*BrokerView, error) {
	resp, err := new(kmsg.MetadataRequest).RequestWith(ctx, broker)
	if err != nil {
		return nil, fmt.Errorf("ask broker %s: %w", name, err)
	}
	v := &BrokerView{Name: name, SeesAllTopics: true}
	if resp.ClusterID != nil {
		v.ClusterID = *resp.ClusterID
	}
	for _, b := range resp.Brokers {
		v.Brokers = append(v.Brokers, metadata.BrokerID(b.NodeID))
	}
	for _, t := range resp.Topics {
		for i := 0; t.Topic != nil && i < len(t.Partitions); i++ {
			p := &t.Partitions[i]
			v.Partitions = append(v.Partitions, PartitionView{
				PartitionID: metadata.PartitionID{Topic: t.TopicID, Index: p.Partition}, Name: *t.Topic,
				Replicas: p.Replicas, ISR: p.ISR, LeaderEpoch: p.LeaderEpoch,
			})
		}
	}
	return v, nil
}

var (
	// A directory that is on its way in or out has a suffix, and does not match.
	replicaDirName = regexp.MustCompile(`^(.+)-(\d{1,9})$`)
	topicIDLine    = regexp.MustCompile(`(?m)^topic_id: (\S+)`)
)

// ReadBrokerDir returns the view in a broker's directory: the replicas in it and, if
// it is there, the metadata log. That log counts only if it goes as far as h.
func ReadBrokerDir(dir string, h *History, now time.Time) (*BrokerView, error) {
	dir = nodeDir(dir)
	clusterID, node, err := datadir.Identify(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	v := &BrokerView{Name: dir, ClusterID: clusterID, Brokers: []metadata.BrokerID{metadata.BrokerID(node)}}
	for _, entry := range entries {
		if match := replicaDirName.FindStringSubmatch(entry.Name()); entry.Name() == kraft.LogDirName {
			v.Log, err = openLog(dir, now)
		} else if match != nil && entry.IsDir() {
			index, _ := strconv.Atoi(match[2]) // at most nine digits
			err = v.addReplica(filepath.Join(dir, entry.Name()), match[1], int32(index), node)
		}
		if err != nil {
			return nil, err
		}
	}
	if v.Log != nil && v.Log.after(h) {
		v.addLog()
	}
	return v, nil
}

func (h *History) after(other *History) bool {
	return h.LastEpoch > other.LastEpoch || h.LastEpoch == other.LastEpoch && h.End > other.End
}

func (v *BrokerView) addReplica(path, topic string, index, broker int32) error {
	text, err := os.ReadFile(filepath.Join(path, "partition.metadata"))
	if os.IsNotExist(err) {
		return nil // a broker writes it before the first message
	}
	if err != nil {
		return err
	}
	match := topicIDLine.FindSubmatch(text)
	if match == nil {
		return fmt.Errorf("%s: partition.metadata names no topic id", path)
	}
	id, err := uuid.Parse(string(match[1]))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	v.Partitions = append(v.Partitions, PartitionView{
		PartitionID: metadata.PartitionID{Topic: id, Index: index}, Name: topic, Replicas: []int32{broker},
	})
	return nil
}

func (v *BrokerView) addLog() {
	v.SeesAllTopics = true
	for _, b := range v.Log.Brokers() {
		v.Brokers = append(v.Brokers, b.ID)
	}
	for id, t := range v.Log.Topics() {
		for index, p := range t.Partitions() {
			v.Partitions = append(v.Partitions, PartitionView{
				PartitionID: metadata.PartitionID{Topic: id, Index: index}, Name: t.Name,
				Replicas: p.AppendBrokers(nil), ISR: p.AppendMembers(nil, metadata.InISR),
				LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch,
			})
		}
	}
}
