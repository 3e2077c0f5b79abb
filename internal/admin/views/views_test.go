package views

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func edit(s *metadata.State, change func(*metadata.Draft)) *metadata.State {
	d := metadata.NewDraft(s, 1, metadata.DefaultLimits())
	change(d)
	s, _, err := d.Finish()
	return must(s, err)
}

func all(s *metadata.State) partitionFilter { return partitionFilter{state: s, defaultMinISR: 1} }

func topicName(i int) string { return fmt.Sprintf("topic-%07d", i) }

// cluster returns topics whose partitions are all on broker 1.
func cluster(topics, partitions int) *metadata.State {
	replica := metadata.Replica{Broker: 1, State: metadata.ReplicaOnline, Roles: metadata.InISR}
	partition := metadata.Partition{Leadership: metadata.Leadership{Leader: 1}, Replicas: []metadata.Replica{replica}}
	return edit(metadata.Empty(), func(d *metadata.Draft) {
		for i := range topics {
			id := uuid.New()
			d.Publish(&kraft.Topic{Name: topicName(i), TopicID: id})
			for first := 0; first < partitions; first += metadata.PartitionsPerRecord {
				run := slices.Repeat([]metadata.Partition{partition}, min(partitions-first, metadata.PartitionsPerRecord))
				d.Append(&metadata.AddPartitions{Topic: id, First: int32(first), Partitions: run})
			}
		}
	})
}

func remove(s *metadata.State, from, to int) *metadata.State {
	return edit(s, func(d *metadata.Draft) {
		for i := from; i < to; i++ {
			d.Append(&metadata.RemoveTopic{Topic: d.TopicNamed(topicName(i)).ID})
		}
	})
}

func TestASearchStopsAtItsBudgetAndGoesOn(t *testing.T) {
	s, q := cluster(maxEffort+10, 0), adminapi.Query{Search: topicName(maxEffort + 5)}
	first := must(listTopics(all(s), q))
	if len(first.Items) != 0 || first.NextCursor == "" {
		t.Fatalf("the first page is %+v, want an empty one with a cursor", first)
	}
	q.Cursor = first.NextCursor
	if second := must(listTopics(all(s), q)); len(second.Items) != 1 || second.NextCursor != "" {
		t.Errorf("the second page is %+v, want the topic and the end", second)
	}
}

func TestLargeTopicsShortenAPage(t *testing.T) {
	if page := must(listTopics(all(cluster(3, maxEffort/2)), adminapi.Query{})); len(page.Items) != 2 || page.NextCursor == "" {
		t.Errorf("the page is %+v, want two topics and a cursor", page)
	}
}

func TestACursorOutlivesItsItem(t *testing.T) {
	s := cluster(5, 1)
	first := must(listTopics(all(s), adminapi.Query{Limit: 2}))
	second := must(listTopics(all(remove(s, 0, 3)), adminapi.Query{Cursor: first.NextCursor}))
	if len(second.Items) != 2 || second.Items[0].Name != topicName(3) {
		t.Errorf("the second page is %+v, want the last two topics", second.Items)
	}
}

func TestBlockersAdmitToBeingPartial(t *testing.T) {
	s := remove(cluster(5, 2), 0, 5)
	for budget, topics := range map[int]int{3: 3, 5: 5} {
		blockers, partial := deletion.Blockers(s, budget)
		if len(blockers) != 1 || blockers[0].Topics != topics || blockers[0].Replicas != 2*topics || partial != (topics < 5) {
			t.Errorf("a budget of %d gave %+v, partial %v", budget, blockers, partial)
		}
	}
}

func TestTheTrendKeepsChangesAndWhatHeldAtItsStart(t *testing.T) {
	var tr trend
	s, start := cluster(2, 1), time.Unix(0, 0)
	one, two := remove(s, 0, 1), remove(s, 0, 2)
	for i, state := range []*metadata.State{s, s, one, one, two} {
		tr.record(state, start.Add(time.Duration(i)*time.Minute))
	}
	if len(tr.samples) != 3 {
		t.Fatalf("the samples are %+v, want three", tr.samples)
	}
	tr.record(two, start.Add(3*time.Minute+trendSpan))
	if len(tr.samples) != 2 || tr.samples[0].Topics != 1 {
		t.Errorf("the samples are %+v, want those with one and two topics", tr.samples)
	}
}

// A renamed field fails here too, since the page has its old name.
func TestEveryFieldIsDocumented(t *testing.T) {
	doc := string(must(os.ReadFile("../../../docs/http-api.md")))
	var check func(reflect.Type)
	check = func(typ reflect.Type) {
		switch kind := typ.Kind(); {
		case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Map:
			check(typ.Elem())
		case kind == reflect.Struct && typ != reflect.TypeFor[time.Time]():
			for field := range typ.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if field.IsExported() && !field.Anonymous && (name == "" || !strings.Contains(doc, "`"+name+"`")) {
					t.Errorf("docs/http-api.md lacks %s.%s, called %q", typ, field.Name, name)
				}
				check(field.Type)
			}
		}
	}
	for _, view := range []any{
		adminapi.Status{}, adminapi.Quorum{}, adminapi.Brokers{}, adminapi.ISR{}, adminapi.Deletions{}, adminapi.CompletedDeletion{},
		adminapi.Trend{}, adminapi.Reassignments{}, adminapi.Topics{}, adminapi.Partitions{}, adminapi.Episodes{},
		adminapi.LeftBehind{}, inactivity.Report{},
	} {
		check(reflect.TypeOf(view))
	}
}

func BenchmarkAMillionPartitions(b *testing.B) {
	now := time.Now()
	for _, topics := range []int{1, 20_000, 1_000_000} {
		b.Run(fmt.Sprint(topics, " topics"), func(b *testing.B) {
			s := cluster(topics, 1_000_000/topics)
			deleted := remove(s, 0, topics)
			for name, read := range map[string]func(){
				"status":     func() { summarize(s, 1, now) },
				"topics":     func() { must(listTopics(all(s), adminapi.Query{})) },
				"search":     func() { must(listTopics(all(s), adminapi.Query{Search: "absent"})) },
				"partitions": func() { must(listPartitions(all(s), topicName(0), adminapi.Query{})) },
				"deletions":  func() { must(listDeletions(deleted, adminapi.DeletionQuery{}, now)) },
			} {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						read()
					}
				})
			}
		})
	}
}
