package deletion

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

// Broker 1 is well, broker 2 is fenced, and broker 3 has lost two of its three directories.
func TestTheSummaryAgreesWithAScanAndSpendsNoBudget(t *testing.T) {
	c, random := metadatatest.New(t), rand.New(rand.NewPCG(1, 2))
	dirsOf := func(broker byte) []uuid.UUID { return []uuid.UUID{{broker, 1}, {broker, 2}, {broker, 3}} }
	for id := range byte(3) {
		c.Publish(&kraft.RegisterBroker{BrokerID: int32(id + 1), Fenced: id == 1, LogDirs: dirsOf(id + 1)})
	}
	c.Do(func(d *metadata.Draft) {
		d.Append(&metadata.MarkBroker{Broker: 3, BrokerStatus: metadata.BrokerStatus{FailedDirs: dirsOf(3)[1:]}})
		for i := range 30 {
			id, partitions := uuid.New(), make([]metadata.Partition, 3)
			for j := range partitions {
				broker := 1 + random.IntN(3)
				dir := d.DirRef(dirsOf(byte(broker))[random.IntN(3)])
				partitions[j].Leader = metadata.NoLeader
				partitions[j].Replicas = []metadata.Replica{{Broker: metadata.BrokerID(broker), Dir: dir, State: metadata.ReplicaOffline}}
			}
			d.Publish(&kraft.Topic{Name: fmt.Sprint(i), TopicID: id})
			d.Append(&metadata.AddPartitions{Topic: id, Partitions: partitions})
			d.Append(&metadata.RemoveTopic{Topic: id})
		}
	})
	for c.Counts.RemovedTopics > 0 {
		d := metadata.NewDraft(c.State, c.Now, metadata.DefaultLimits())
		for offset, del := range c.Deletions(0) {
			states := slices.Repeat([]metadata.ReplicaState{metadata.ReplicaOffline}, len(del.Remaining))
			states[random.IntN(len(states))] = metadata.ReplicaNonExistent
			d.Append(&metadata.AdvanceDeletion{Offset: offset, States: states})
			want, _ := Blockers(&d.State, math.MaxInt)
			if got, partial := Summary(&d.State, 0); partial || !slices.Equal(got, want) {
				t.Fatalf("the summary is %+v, partial %v, want %+v", got, partial, want)
			}
		}
		c.Do(func(next *metadata.Draft) { next.Replay(firstPart(t, d)) })
	}
	if left := c.Awaited(); len(left) > 0 {
		t.Errorf("%+v is still awaited", left)
	}
}

func firstPart(t *testing.T, d *metadata.Draft) []byte {
	_, parts, err := d.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return parts[0].Data
}

func TestTheOldestAgeFollowsQueuedTopics(t *testing.T) {
	c := metadatatest.New(t)
	for name, age := range map[string]int64{"old": 9, "young": 4} {
		c.AddTopic(name, metadata.InISR)
		c.Do(func(d *metadata.Draft) {
			d.Append(&metadata.MarkTopic{Topic: d.TopicNamed(name).ID, Queued: &metadata.DeleteRequest{At: c.Now - age}})
		})
	}
	d, now := metadata.NewDraft(c.State, c.Now, metadata.DefaultLimits()), time.UnixMilli(c.Now)
	both := OldestAge(&d.State, now)
	d.Append(&metadata.MarkTopic{Topic: d.TopicNamed("old").ID})
	if one := OldestAge(&d.State, now); both != 9*time.Millisecond || one != 4*time.Millisecond {
		t.Errorf("the oldest of both is %v, and of one %v", both, one)
	}
}
