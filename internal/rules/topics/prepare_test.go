package topics

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

const veryMany = 40_000

func newPreparingCluster(t *testing.T) *slicedCluster {
	c := newSlicedCluster(t)
	c.Do(func(d *metadata.Draft) { d.Format = metadata.Format2 })
	return c
}

// turn runs one slice through a follower and a snapshot, and returns what brokers see of it.
func (c *slicedCluster) turn(job Job) (seen []kraft.Type, done bool) {
	seen = c.Do(func(d *metadata.Draft) { done = job(c.rules, d) })
	return seen, done
}

// finish returns what brokers see of the last turn, and fails the test if they see anything of the others.
func (c *slicedCluster) finish(t *testing.T, job Job) (seen []kraft.Type, turns int) {
	t.Helper()
	for done := false; !done; turns++ {
		if len(seen) > 0 {
			t.Fatalf("brokers saw %d records of turn %d", len(seen), turns)
		}
		seen, done = c.turn(job)
	}
	if c.Preparing() {
		t.Error("prepared records were left behind")
	}
	return seen, turns
}

func (c *slicedCluster) begin(t *testing.T, job Job) {
	t.Helper()
	if seen, _ := c.turn(job); len(seen) > 0 || !c.Preparing() {
		t.Fatalf("the first turn prepared nothing, and brokers saw %d records", len(seen))
	}
}

func TestAVeryLargeTopicIsPreparedInSlicesAndAppearsWhole(t *testing.T) {
	c, resp := newPreparingCluster(t), new(kmsg.CreateTopicsResponse)
	seen, turns := c.finish(t, CreateTopics(c, creations(1, veryMany), resp))
	want := slices.Concat([]kraft.Type{kraft.TypeBeginTransaction, kraft.TypeTopic},
		slices.Repeat([]kraft.Type{kraft.TypePartition}, veryMany), []kraft.Type{kraft.TypeEndTransaction})
	if turns < 5 || !slices.Equal(seen, want) {
		t.Errorf("after %d turns brokers saw %d records", turns, len(seen))
	}
	if topic := c.Topic(resp.Topics[0].TopicID); topic == nil || topic.Size() != veryMany || c.charged != veryMany {
		t.Fatalf("got %+v, and %d partitions were charged", resp.Topics[0], c.charged)
	}
	if load := c.Load(1); load.Replicas != veryMany || load.Leaders != veryMany/2 {
		t.Errorf("broker 1 has %+v", load)
	}
}

func TestTheLastTurnOfAPreparedTopicReplicatesLittle(t *testing.T) {
	c := newPreparingCluster(t)
	job := CreateTopics(c, creations(1, veryMany), new(kmsg.CreateTopicsResponse))
	for done := false; !done; {
		d := metadata.NewDraft(c.State, c.Now, metadata.DefaultLimits())
		done = job(c.rules, d)
		d.RollBack(d.Savepoint()) // as when a later rule of the turn fails
		state, parts, err := d.Finish()
		sent := slices.DeleteFunc(parts, func(p metadata.Part) bool { return p.Prepared })
		if err != nil || len(sent) > 2 {
			t.Fatalf("a turn has %d entries: %v", len(sent), err)
		}
		c.State = state
	}
	if c.Counts.Partitions != veryMany {
		t.Errorf("there are %d partitions", c.Counts.Partitions)
	}
}

func TestPreparedPartitionsFollowTheBrokers(t *testing.T) {
	for _, changes := range []int{1, 2*maxRestarts + 1} {
		c := newPreparingCluster(t)
		job := CreateTopics(c, creations(1, veryMany), new(kmsg.CreateTopicsResponse))
		c.begin(t, job)
		for i := range changes {
			c.Publish(&kraft.RegisterBroker{BrokerID: 2, BrokerEpoch: int64(i), Fenced: true})
			if i < changes-1 && c.Preparing() {
				c.turn(job)
			}
		}
		c.finish(t, job)
		if c.Load(1).Leaders != veryMany || c.Counts.Replicas[metadata.ReplicaOffline] != veryMany {
			t.Errorf("after %d changes the fenced broker has %+v, and the replicas are %v", changes, c.Load(2), c.Counts.Replicas)
		}
	}
}

func TestANameThatIsTakenMeanwhileRefusesAPreparedTopic(t *testing.T) {
	c, resp := newPreparingCluster(t), new(kmsg.CreateTopicsResponse)
	job := CreateTopics(c, creations(1, veryMany), resp)
	c.begin(t, job)
	c.run(CreateTopics(c, creations(1, 3), new(kmsg.CreateTopicsResponse)))
	c.finish(t, job)
	metadatatest.Expect(t, "the large topic", resp.Topics[0].ErrorCode, kerr.TopicAlreadyExists)
	if c.Counts.Partitions != 3 {
		t.Errorf("there are %d partitions", c.Counts.Partitions)
	}
}

func TestANewLeaderDropsWhatWasPrepared(t *testing.T) {
	c := newPreparingCluster(t)
	c.begin(t, CreateTopics(c, creations(1, veryMany), new(kmsg.CreateTopicsResponse)))
	c.Do(func(d *metadata.Draft) { d.Append(&metadata.BeginEpoch{Epoch: 7}) })
	if c.Preparing() || c.Counts.Topics > 0 {
		t.Errorf("records are still kept, or %d topics exist", c.Counts.Topics)
	}
}

func TestATopicGrowsByVeryManyPartitionsAtOnce(t *testing.T) {
	grow := func(c *slicedCluster, count int32) Job {
		req := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "t.0", Count: count}}}
		return CreatePartitions(c, req, new(kmsg.CreatePartitionsResponse))
	}
	for _, meanwhile := range []int32{3, 10} {
		c := newPreparingCluster(t)
		c.run(CreateTopics(c, creations(1, 3), new(kmsg.CreateTopicsResponse)))
		job := grow(c, veryMany)
		c.begin(t, job)
		c.run(grow(c, meanwhile))
		seen, _ := c.finish(t, job)
		if size := c.TopicNamed("t.0").Size(); size != veryMany || len(seen) != 2+veryMany-int(meanwhile) {
			t.Errorf("grown to %d meanwhile, the topic has %d partitions, and brokers saw %d records", meanwhile, size, len(seen))
		}
	}
}
