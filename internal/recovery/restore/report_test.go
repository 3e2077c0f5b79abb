package restore

import (
	"slices"
	"testing"
	"time"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// topicsOnBrokers1And2 gives the topics the ids 1, 2 and so on.
func topicsOnBrokers1And2(t *testing.T, names ...string) *History {
	t.Helper()
	d := metadata.NewDraft(metadata.Empty(), 1, metadata.DefaultLimits())
	p := metadata.Partition{Leadership: metadata.Leadership{Leader: 1}}
	for broker := range metadata.BrokerID(2) {
		d.Publish(&kraft.RegisterBroker{BrokerID: int32(broker + 1)})
		p.Replicas = append(p.Replicas, metadata.Replica{Broker: broker + 1, State: metadata.ReplicaOnline, Roles: metadata.InISR})
	}
	for i, name := range names {
		d.Publish(&kraft.Topic{Name: name, TopicID: uuid.UUID{byte(i + 1)}})
		d.Append(&metadata.AddPartitions{Topic: uuid.UUID{byte(i + 1)}, Partitions: []metadata.Partition{p}})
	}
	s, _, err := d.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return historyOf("cluster", s)
}

func partitionView(id byte, name string, index int32, replicas, isr []int32) PartitionView {
	return PartitionView{PartitionID: metadata.PartitionID{Topic: uuid.UUID{id}, Index: index}, Name: name, Replicas: replicas, ISR: isr}
}

func TestEveryHarmIsReported(t *testing.T) {
	h, both := topicsOnBrokers1And2(t, "grown", "moved", "shrunk", "recreated"), []int32{1, 2}
	v := &BrokerView{ClusterID: "cluster", Brokers: []metadata.BrokerID{1}, SeesAllTopics: true, Partitions: []PartitionView{
		partitionView(1, "grown", 0, both, both), partitionView(1, "grown", 1, both, both), partitionView(2, "moved", 0, []int32{1, 3}, both),
		partitionView(3, "shrunk", 0, both, []int32{2}), partitionView(9, "recreated", 0, both, both),
	}}
	r, err := Compare(h, []*BrokerView{v, v})
	want := []Loss{
		{"grown", PartitionLost, 1}, {"moved", ReplicaLost, 1},
		{"recreated", TopicLost, 1}, {"recreated", TopicRevived, 1}, {"shrunk", StaleISR, 1},
	}
	if err != nil || !slices.Equal(r.Losses, want) || !slices.Equal(r.Unchecked, []metadata.BrokerID{2}) {
		t.Errorf("got %+v, %v", r, err)
	}
	if _, err := Compare(h, []*BrokerView{{ClusterID: "other"}}); err == nil {
		t.Error("a broker of another cluster was accepted")
	}
}

func TestABrokersViewWidensTheMargins(t *testing.T) {
	const far = 5 * partitionEpochMargin
	h, later := topicsOnBrokers1And2(t, "orders"), topicsOnBrokers1And2(t)
	later.LastEpoch, later.End, later.NextProducerID = 2_000_000_000, 3*offsetMargin, 3*producerIDMargin
	seen := partitionView(1, "orders", 0, nil, nil)
	seen.LeaderEpoch = far
	s, err := Advance(h, []*BrokerView{{Log: later, Partitions: []PartitionView{seen}, Brokers: []metadata.BrokerID{7}}}, time.Now())
	if err != nil {
		t.Fatal(err)
	}
	if s.EpochBase <= later.LastEpoch || s.End <= later.End || s.NextProducerID <= later.NextProducerID ||
		s.TopicNamed("orders").Partition(0).LeaderEpoch <= far {
		t.Errorf("a number would be reused: %+v", s)
	}
	if s.Provenance(later.End, later.LastEpoch) != metadata.Inherited || !s.EverRegistered(7) {
		t.Errorf("the compared broker would be refused: %+v", s.Inherited)
	}
}

func TestARestoreThatMayLackExemptionsTurnsOnTheDryRun(t *testing.T) {
	unswept, fromBroker := topicsOnBrokers1And2(t, "t"), topicsOnBrokers1And2(t, "t")
	fromBroker.FromKafkaLog = true
	d := metadata.NewDraft(unswept.State, 2, metadata.DefaultLimits())
	d.Append(&metadata.MarkWatch{Watch: metadata.Watch{SweptAt: 2}})
	swept, _, err := d.Finish()
	if err != nil {
		t.Fatal(err)
	}
	for h, want := range map[*History]bool{unswept: false, fromBroker: true, historyOf("cluster", swept): true} {
		report, compareErr := Compare(h, nil)
		s, err := Advance(h, nil, time.Now())
		if err != nil || compareErr != nil {
			t.Fatal(err, compareErr)
		}
		if value, _ := s.Config(metadata.ClusterDefault).Get(inactivity.DryRunKey); report.DryRun != want || (value == "true") != want {
			t.Errorf("the dry run is %q, and reported as %v, want %v", value, report.DryRun, want)
		}
	}
}
