package metadata

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

var preparedTopic = uuid.UUID{1}

func randomAddition(random *rand.Rand, first int32, count int) *AddPartitions {
	r := &AddPartitions{Topic: preparedTopic, First: first}
	for range count {
		p := randomPartition(random)
		for i := range p.Replicas {
			p.Replicas[i].Set(Adding|Removing, false)
		}
		if last := p.Replicas[len(p.Replicas)-1]; last.Is(InISR) {
			p.Leader = last.Broker
		}
		r.Partitions = append(r.Partitions, p)
	}
	return r
}

func after(t *testing.T, s *State, write func(*Draft)) *State {
	t.Helper()
	d := NewDraft(s, 0, DefaultLimits())
	write(d)
	next, _, err := d.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return next
}

func withTopicOf(t *testing.T, random *rand.Rand, size int) *State {
	return after(t, Empty(), func(d *Draft) {
		d.Format = Format2
		d.Publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MinLevel)})
		d.Publish(&kraft.Topic{Name: "t", TopicID: preparedTopic})
		d.Publish(&kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: "t", Name: minISRKey, Value: new("2")})
		d.Append(randomAddition(random, 0, size))
	})
}

func TestPreparedPartitionsEqualThoseAddedAtOnce(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		first := random.IntN(3) * random.IntN(40)
		direct := withTopicOf(t, random, first)
		ahead, end := direct, direct.End
		for size := int32(first); size == int32(first) || random.IntN(3) > 0; size = direct.Topic(preparedTopic).Size() {
			add := randomAddition(random, size, 1+random.IntN(50))
			direct = after(t, direct, func(d *Draft) { d.Append(add) })
			ahead = after(t, ahead, func(d *Draft) { d.Prepare(7, slices.Values([]*AddPartitions{add})) })
		}
		if ahead.End != end || ahead.Counts.Partitions != first {
			t.Fatalf("seed %d: prepared partitions show in %+v", seed, ahead.Counts)
		}
		finish := func(d *Draft) { d.Append(&EndPreparation{Preparation: 7, Add: true}) }
		after(t, ahead, func(d *Draft) { // a draft that is never committed must not spoil the next
			finish(d)
			d.Append(&OnlineReplicas{Topic: preparedTopic})
		})
		ahead = after(t, ahead, finish)

		summary := func(s *State) []any {
			topic := s.Topic(preparedTopic)
			growth, _ := s.NextGrowth(0)
			return []any{s.End, s.Counts, s.loads, s.shortfalls, s.Preparing(), growth, modelOf(topic), topic.GrownAt, topic.replicas, topic.fresh}
		}
		if got, want := summary(ahead), summary(direct); !reflect.DeepEqual(got, want) {
			t.Fatalf("seed %d:\n got %+v\nwant %+v", seed, got, want)
		}
	}
}

func TestPreparedPartitionsMustFitTheirTopic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	prepare := func(d *Draft, first int32) {
		d.Prepare(7, slices.Values([]*AddPartitions{randomAddition(random, first, 2)}))
	}
	for name, write := range map[string]func(*Draft){
		"nothing is prepared": func(*Draft) {},
		"there is a gap":      func(d *Draft) { prepare(d, 3); prepare(d, 6) },
		"the topic has grown": func(d *Draft) { prepare(d, 3); d.Append(randomAddition(random, 3, 1)) },
		"the topic is gone":   func(d *Draft) { prepare(d, 3); d.Append(&RemoveTopic{Topic: preparedTopic}) },
	} {
		d := NewDraft(withTopicOf(t, random, 3), 0, DefaultLimits())
		write(d)
		if d.Append(&EndPreparation{Preparation: 7, Add: true}); !errors.Is(d.Err(), ErrFault) {
			t.Errorf("%s: got %v", name, d.Err())
		}
	}
}
