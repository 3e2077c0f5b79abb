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

// Witness is what one broker knows of the cluster.
type Witness struct {
	Name      string
	ClusterID string
	Brokers   []metadata.BrokerID // those whose replicas it tells of
	Sightings []Sighting
	// SeesAllTopics holds unless it knows only its own replicas.
	SeesAllTopics bool
	// Log is its copy of the metadata log, if that could be read.
	Log *History
}

// Sighting is a partition as a witness knows it.
type Sighting struct {
	metadata.PartitionID
	Name                        string
	Replicas, ISR               []int32 // the ISR is nil if unknown
	LeaderEpoch, PartitionEpoch int32
}

// Ask takes the evidence of a running broker, which needs no controller to give it.
func Ask(ctx context.Context, name string, broker kmsg.Requestor) (*Witness, error) {
	resp, err := new(kmsg.MetadataRequest).RequestWith(ctx, broker)
	if err != nil {
		return nil, fmt.Errorf("ask broker %s: %w", name, err)
	}
	w := &Witness{Name: name, SeesAllTopics: true}
	if resp.ClusterID != nil {
		w.ClusterID = *resp.ClusterID
	}
	for _, b := range resp.Brokers {
		w.Brokers = append(w.Brokers, metadata.BrokerID(b.NodeID))
	}
	for _, t := range resp.Topics {
		for i := 0; t.Topic != nil && i < len(t.Partitions); i++ {
			p := &t.Partitions[i]
			w.Sightings = append(w.Sightings, Sighting{
				PartitionID: metadata.PartitionID{Topic: t.TopicID, Index: p.Partition}, Name: *t.Topic,
				Replicas: p.Replicas, ISR: p.ISR, LeaderEpoch: p.LeaderEpoch,
			})
		}
	}
	return w, nil
}

var (
	// A directory that is on its way in or out has a suffix, and does not match.
	replicaDirName = regexp.MustCompile(`^(.+)-(\d{1,9})$`)
	topicIDLine    = regexp.MustCompile(`(?m)^topic_id: (\S+)`)
)

// Search takes the evidence of a broker's directory: the replicas in it and, if
// it is there, the metadata log. That log counts only if it goes as far as h.
func Search(dir string, h *History, now time.Time) (*Witness, error) {
	dir = nodeDir(dir)
	clusterID, node, err := datadir.Identify(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	w := &Witness{Name: dir, ClusterID: clusterID, Brokers: []metadata.BrokerID{metadata.BrokerID(node)}}
	for _, entry := range entries {
		if match := replicaDirName.FindStringSubmatch(entry.Name()); entry.Name() == kraft.LogDirName {
			w.Log, err = openLog(dir, now)
		} else if match != nil && entry.IsDir() {
			index, _ := strconv.Atoi(match[2]) // at most nine digits
			err = w.addReplica(filepath.Join(dir, entry.Name()), match[1], int32(index), node)
		}
		if err != nil {
			return nil, err
		}
	}
	if w.Log != nil && w.Log.after(h) {
		w.addLog()
	}
	return w, nil
}

func (h *History) after(other *History) bool {
	return h.LastEpoch > other.LastEpoch || h.LastEpoch == other.LastEpoch && h.End > other.End
}

func (w *Witness) addReplica(path, topic string, index, broker int32) error {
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
	w.Sightings = append(w.Sightings, Sighting{PartitionID: metadata.PartitionID{Topic: id, Index: index}, Name: topic, Replicas: []int32{broker}})
	return nil
}

func (w *Witness) addLog() {
	w.SeesAllTopics = true
	for _, b := range w.Log.Brokers() {
		w.Brokers = append(w.Brokers, b.ID)
	}
	for id, t := range w.Log.Topics() {
		for index, p := range t.Partitions() {
			w.Sightings = append(w.Sightings, Sighting{
				PartitionID: metadata.PartitionID{Topic: id, Index: index}, Name: t.Name,
				Replicas: p.AppendBrokers(nil), ISR: p.AppendMembers(nil, metadata.InISR),
				LeaderEpoch: p.LeaderEpoch, PartitionEpoch: p.PartitionEpoch,
			})
		}
	}
}
