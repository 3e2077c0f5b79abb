package brokers

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

func TestALargeAssignmentIsSliced(t *testing.T) {
	c := metadatatest.New(t)
	c.Publish(&kraft.RegisterBroker{BrokerID: 1})
	for replicas, want := range map[int]int{metadata.AtomicRecords: 1, 20_000: 8} {
		topic := kmsg.AssignReplicasToDirsRequestDirectoryTopic{
			Partitions: make([]kmsg.AssignReplicasToDirsRequestDirectoryTopicPartition, replicas),
		}
		dirs := []kmsg.AssignReplicasToDirsRequestDirectory{{Topics: []kmsg.AssignReplicasToDirsRequestDirectoryTopic{topic}}}
		resp := new(kmsg.AssignReplicasToDirsResponse)
		decide := AssignDirs(&kmsg.AssignReplicasToDirsRequest{BrokerID: 1, Directories: dirs}, resp)
		if turns := len(c.Turns(func(d *metadata.Draft) bool { return decide(new(Rules), d) })); turns != want {
			t.Errorf("%d replicas took %d turns, want %d", replicas, turns, want)
		}
		metadatatest.Expect(t, "the last replica", resp.Directories[0].Topics[0].Partitions[replicas-1].ErrorCode, kerr.UnknownTopicID)
	}
}
