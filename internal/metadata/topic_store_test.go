package metadata

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// modelTopic is a topic as plain values.
type modelTopic struct {
	id         uuid.UUID
	config     string
	queued     bool
	partitions []Partition
}

func (m modelTopic) String() string { return fmt.Sprint(m.id, len(m.config), m.queued, m.partitions) }

func modelOf(t *Topic) modelTopic {
	m := modelTopic{id: t.ID, queued: t.Queued != nil}
	m.config, _ = t.Config.Get("key")
	for _, p := range t.Partitions() {
		m.partitions = append(m.partitions, p)
	}
	return m
}

func randomPartition(random *rand.Rand) Partition {
	p := Partition{Leadership: Leadership{Leader: NoLeader, Recovering: random.IntN(2) == 0, Reported: random.IntN(2) == 0}}
	for i := range 1 + random.IntN(5) {
		p.Replicas = append(p.Replicas, Replica{
			Broker: BrokerID(i << 28), Dir: DirRef(random.IntN(3)), State: ReplicaState(1 + random.IntN(3)), Roles: Role(random.IntN(32)) &^ InELR,
		})
	}
	return p
}

// changeTopic makes one change to the topic with a name, in both the draft and the model.
func changeTopic(d *Draft, model map[string]modelTopic, name string, random *rand.Rand) {
	m, exists := model[name]
	m.partitions = slices.Clone(m.partitions)
	switch choice := random.IntN(12); {
	case !exists:
		m.id = uuid.Ordered(random.Int64N(5), 0, random.Uint64())
		d.Publish(&kraft.Topic{Name: name, TopicID: m.id})
	case choice == 0:
		d.Append(&RemoveTopic{Topic: m.id})
		delete(model, name)
		return
	case choice < 3:
		m.config = strings.Repeat("v", random.IntN(smallBytes*3/2))
		d.Publish(&kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: name, Name: "key", Value: new(m.config)})
	case choice == 3:
		mark := &MarkTopic{Topic: m.id}
		if m.queued = !m.queued; m.queued {
			mark.Queued = &DeleteRequest{By: "someone"}
		}
		d.Append(mark)
	case choice < 8 || len(m.partitions) == 0:
		added := []Partition{randomPartition(random), randomPartition(random), randomPartition(random)}[:1+random.IntN(3)]
		d.Append(&AddPartitions{Topic: m.id, First: int32(len(m.partitions)), Partitions: added})
		m.partitions = append(m.partitions, added...)
	default:
		index, p := random.IntN(len(m.partitions)), randomPartition(random)
		d.Append(&ChangePartition{ID: PartitionID{m.id, int32(index)}, To: p, Fields: FieldLeader})
		p.LeaderEpoch, p.PartitionEpoch = m.partitions[index].LeaderEpoch+1, m.partitions[index].PartitionEpoch+1
		m.partitions[index] = p
	}
	model[name] = m
}

// Topics pass between the packed form and the other, in states that branch.
func TestEveryStateKeepsItsTopics(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	states, models := []*State{Empty()}, []map[string]modelTopic{{}}
	for range 150 {
		parent := len(states) - 1 - random.IntN(min(2, len(states)))
		d, model := NewDraft(states[parent], 0, DefaultLimits()), maps.Clone(models[parent])
		name := "a"
		for range random.IntN(40) {
			if random.IntN(3) > 0 {
				name = fmt.Sprintf("%c%c%d", "a_"[random.IntN(2)], ".-_"[random.IntN(3)], random.IntN(15))
			}
			changeTopic(d, model, name, random)
		}
		state, _, err := d.Finish()
		if err != nil {
			t.Fatal(err)
		}
		states, models = append(states, state), append(models, model)
	}
	for i, s := range states {
		var names []string
		for name, id := range s.TopicNames("") {
			names = append(names, name)
			if got, want := modelOf(s.TopicNamed(name)), models[i][name]; got.String() != want.String() || id != want.id {
				t.Fatalf("state %d, topic %s:\n got %v\nwant %v", i, name, got, want)
			}
		}
		var ids []uuid.UUID
		for id, topic := range s.Topics() {
			ids = append(ids, id)
			if got, want := modelOf(topic), models[i][topic.Name]; got.String() != want.String() {
				t.Fatalf("state %d, visiting topic %s:\n got %v\nwant %v", i, topic.Name, got, want)
			}
		}
		folded := func(a, b string) int {
			return strings.Compare(strings.ReplaceAll(a, "_", ".")+"\x00"+a, strings.ReplaceAll(b, "_", ".")+"\x00"+b)
		}
		if !slices.Equal(names, slices.SortedFunc(maps.Keys(models[i]), folded)) {
			t.Fatalf("state %d has the names %q", i, names)
		}
		if len(ids) != len(names) || !slices.IsSortedFunc(ids, uuid.UUID.Compare) {
			t.Fatalf("state %d has the ids %v", i, ids)
		}
	}
}

func TestNamesCollideOnlyInTheirSeparators(t *testing.T) {
	d := NewDraft(Empty(), 0, DefaultLimits())
	for _, name := range []string{"a_b.c", "a.b.cd", "x.y"} {
		d.Publish(&kraft.Topic{Name: name, TopicID: uuid.New()})
	}
	for name, want := range map[string]string{"a.b_c": "a_b.c", "a_b_c": "a_b.c", "x_y": "x.y", "a_b": "", "a-b.c": "", "x_yz": ""} {
		if other, collides := d.Collision(name); collides != (want != "") || collides && other != want {
			t.Errorf("%s collides with %q (%t), want %q", name, other, collides, want)
		}
	}
}
