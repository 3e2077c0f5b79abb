package topics

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

// slicedCluster has two brokers. It is also a caller that counts what it is charged.
type slicedCluster struct {
	*metadatatest.Cluster
	request.Trusted
	rules   *Rules
	charged int
}

func newSlicedCluster(t *testing.T) *slicedCluster {
	c := &slicedCluster{Cluster: metadatatest.New(t)}
	c.Publish(&kraft.RegisterBroker{BrokerID: 1}, &kraft.RegisterBroker{BrokerID: 2})
	c.rules = &Rules{Machine: c.Machine, Random: rand.NewChaCha8([32]byte{})}
	return c
}

func (c *slicedCluster) Charge(partitions int) error {
	c.charged += partitions
	return nil
}

// run returns the records of each turn that wrote any.
func (c *slicedCluster) run(job Job) []int {
	return writes(c.Turns(func(d *metadata.Draft) bool { return job(c.rules, d) }))
}

func writes(turns []int) []int { return slices.DeleteFunc(turns, func(n int) bool { return n == 0 }) }

func creations(count int, partitions int32) *kmsg.CreateTopicsRequest {
	req := new(kmsg.CreateTopicsRequest)
	for i := range count {
		req.Topics = append(req.Topics,
			kmsg.CreateTopicsRequestTopic{Topic: fmt.Sprint("t.", i), NumPartitions: partitions, ReplicationFactor: 2})
	}
	return req
}

// sliced fails the test unless there were several turns, and none much above KRaft's limit.
func sliced(t *testing.T, turns []int) {
	t.Helper()
	if len(turns) < 2 || slices.Max(turns) > metadata.AtomicRecords+100 {
		t.Errorf("the turns wrote %v", turns)
	}
}

func TestManyTopicsAreCreatedInSlices(t *testing.T) {
	for _, validateOnly := range []bool{false, true} {
		c, req, resp := newSlicedCluster(t), creations(12_000, 3), new(kmsg.CreateTopicsResponse)
		req.ValidateOnly = validateOnly
		req.Topics[11_999].Topic = "t_0"
		turns := c.run(CreateTopics(c, req, resp))
		metadatatest.Expect(t, "a collision with an earlier slice", resp.Topics[11_999].ErrorCode, kerr.InvalidTopicException)
		if c.charged != 3*11_999 {
			t.Errorf("%d partitions were charged", c.charged)
		}
		if validateOnly {
			if len(turns) > 0 {
				t.Errorf("validating wrote %v", turns)
			}
			continue
		}
		sliced(t, turns)
		for _, result := range resp.Topics[:11_999] {
			if topic := c.TopicNamed(result.Topic); topic == nil || topic.ID != result.TopicID || topic.Size() != 3 {
				t.Fatalf("%+v was answered, and %+v created", result, topic)
			}
		}
	}
}

func TestAFewNewTopicsAmongManyAreCreatedTogether(t *testing.T) {
	c, req := newSlicedCluster(t), creations(12_000, 1)
	c.run(CreateTopics(c, req, new(kmsg.CreateTopicsResponse)))
	req.Topics[0].Topic, req.Topics[11_999].Topic = "first", "last"
	if turns := c.run(CreateTopics(c, req, new(kmsg.CreateTopicsResponse))); !slices.Equal(turns, []int{4}) {
		t.Errorf("the turns wrote %v", turns)
	}
}

func TestALargeTopicStepsAsideAndIsNeverSplit(t *testing.T) {
	const markers = 2 // of a transaction
	c := newSlicedCluster(t)
	turns := func(job Job) []int { return c.Turns(func(d *metadata.Draft) bool { return job(c.rules, d) }) }
	want := []int{0, markers + 20_001, markers + 20_001}
	if got := turns(CreateTopics(c, creations(2, 20_000), new(kmsg.CreateTopicsResponse))); !slices.Equal(got, want) {
		t.Errorf("creating wrote %v, want %v", got, want)
	}
	grow := &kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{
		{Topic: "t.0", Count: 40_001}, {Topic: "t.1", Count: 40_001},
	}}
	if got := turns(CreatePartitions(c, grow, new(kmsg.CreatePartitionsResponse))); !slices.Equal(got, want) {
		t.Errorf("growing wrote %v, want %v", got, want)
	}
}

func TestReassignmentsAndElectionsAreSliced(t *testing.T) {
	const partitions = 30_000
	c := newSlicedCluster(t)
	c.run(CreateTopics(c, creations(1, partitions), new(kmsg.CreateTopicsResponse)))
	moves := &kmsg.AlterPartitionAssignmentsRequest{Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{Topic: "t.0"}}}
	elections := &kmsg.ElectLeadersRequest{Topics: []kmsg.ElectLeadersRequestTopic{{Topic: "t.0"}}}
	for i := range int32(partitions) {
		move := kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: i, Replicas: []int32{1, 2}}
		moves.Topics[0].Partitions = append(moves.Topics[0].Partitions, move)
		elections.Topics[0].Partitions = append(elections.Topics[0].Partitions, i)
	}
	elect := func() []int {
		return writes(c.Turns(ElectLeaders(c.Machine, elections, new(kmsg.ElectLeadersResponse))))
	}
	sliced(t, c.run(AlterReassignments(c, moves, new(kmsg.AlterPartitionAssignmentsResponse))))
	sliced(t, elect())
	if led := c.Load(1).Leaders; led != partitions {
		t.Errorf("broker 1 leads %d partitions", led)
	}

	moves.Topics[0].Partitions[0].Replicas, moves.Topics[0].Partitions[partitions-1].Replicas = []int32{2, 1}, []int32{2, 1}
	if turns := c.run(AlterReassignments(c, moves, new(kmsg.AlterPartitionAssignmentsResponse))); !slices.Equal(turns, []int{2}) {
		t.Errorf("two moves among many wrote %v", turns)
	}
	if turns := elect(); !slices.Equal(turns, []int{2}) {
		t.Errorf("two elections among many wrote %v", turns)
	}
}
