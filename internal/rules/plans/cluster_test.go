package plans

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

type ids = []metadata.BrokerID

// cluster runs plans with a new leader for every round, each from a snapshot.
type cluster struct {
	*metadatatest.Cluster
	t     testing.TB
	aside ids
}

// newCluster has a broker for each letter, which is its rack, with ids from 1.
func newCluster(t testing.TB, racks string) *cluster {
	c := &cluster{Cluster: metadatatest.New(t, kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.Level44IV2)}), t: t}
	c.Do(func(d *metadata.Draft) { d.Format = metadata.Format2 })
	for i, rack := range racks {
		c.Publish(&kraft.RegisterBroker{BrokerID: int32(i + 1), Rack: new(string(rack)), LogDirs: []uuid.UUID{uuid.New()}})
	}
	return c
}

// create adds a topic whose partitions go round some brokers.
func (c *cluster) create(name string, partitions, width int, brokers ...metadata.BrokerID) {
	c.Do(func(d *metadata.Draft) { c.add(d, name, partitions, width, brokers) })
}

func (c *cluster) add(d *metadata.Draft, name string, partitions, width int, brokers ids) {
	record := &metadata.AddPartitions{Topic: uuid.UUID{1, byte(d.Counts.Topics >> 8), byte(d.Counts.Topics)}}
	d.Publish(&kraft.Topic{Name: name, TopicID: record.Topic})
	twice := slices.Repeat(brokers, 2)
	for i := range partitions {
		record.Partitions = append(record.Partitions, c.Machine.NewPartition(d, name, int32(i), twice[i%len(brokers):][:width]))
	}
	d.Append(record)
}

func (c *cluster) rules() *Rules {
	return &Rules{Machine: c.Machine, Log: hclog.NewNullLogger(), Aside: func(*metadata.State) ids { return c.aside }}
}

func (c *cluster) check(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func planOf(drains ...metadata.BrokerID) metadata.Plan {
	return metadata.Plan{ID: uuid.New(), Drains: drains, Pace: metadata.Pace{MaxMoves: 2, Throttle: 4096}}
}

func (c *cluster) begin(plan metadata.Plan) *Proposal {
	c.t.Helper()
	proposal, err := Propose(c.State, plan, c.aside)
	c.check(err)
	c.Do(func(d *metadata.Draft) { c.check(c.rules().Begin(d, proposal, "tester")) })
	return proposal
}

func (c *cluster) round() {
	c.t.Helper()
	c.Do(func(d *metadata.Draft) { c.rules().Run(d, time.UnixMilli(c.Now)) })
	if _, started := c.MoveCounts(); started > c.Plan().MaxMoves {
		c.t.Fatalf("%d partitions are moving", started)
	}
}

// catchUp lets every new replica whose broker is up join its ISR.
func (c *cluster) catchUp() {
	c.Do(func(d *metadata.Draft) {
		for id := range c.Reassignments(metadata.PartitionID{}) {
			var isr []int32
			for _, r := range c.Topic(id.Topic).Partition(id.Index).Replicas {
				if c.CanServe(r) {
					isr = append(isr, int32(r.Broker))
				}
			}
			edit := c.Machine.Edit(d, id)
			edit.Report(isr, false)
			edit.Commit()
		}
	})
}

// run goes on until the plan ends, or has had ample time to.
func (c *cluster) run() metadata.Plan {
	c.t.Helper()
	for rounds := 0; rounds < 3*c.Counts.Partitions+5 && c.Plan().Running(); rounds++ {
		c.round()
		c.catchUp()
	}
	return c.Plan()
}

func (c *cluster) fence(id int32, change int8) {
	c.Publish(&kraft.BrokerRegistrationChange{BrokerID: id, Fenced: change})
}

func topicResource(name string) metadata.Resource {
	return metadata.Resource{Type: kmsg.ConfigResourceTypeTopic, Name: name}
}

func (c *cluster) configure(r metadata.Resource, key, value string) {
	c.Publish(&kraft.Config{ResourceType: int8(r.Type), ResourceName: r.Name, Name: key, Value: &value})
}

// configs lists every setting, without the words that all throttles share.
func (c *cluster) configs() string {
	resources := c.Configured()
	for name := range c.TopicNames("") {
		resources = append(resources, topicResource(name))
	}
	var settings []string
	for _, r := range resources {
		for _, e := range c.Config(r) {
			settings = append(settings, r.Name+"/"+strings.ReplaceAll(e.Key, "replication.throttled.", "")+"="+e.Value)
		}
	}
	return strings.Join(settings, " ")
}

// loads lists the replicas and leaders of each broker.
func (c *cluster) loads() string {
	var loads []string
	for _, b := range c.Brokers() {
		loads = append(loads, fmt.Sprint(c.Load(b.ID).Replicas, "/", c.Load(b.ID).Leaders))
	}
	return strings.Join(loads, " ")
}

func (c *cluster) replicas(topic string, index int32) string {
	return fmt.Sprint(c.TopicNamed(topic).Partition(index).AppendBrokers(nil))
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
