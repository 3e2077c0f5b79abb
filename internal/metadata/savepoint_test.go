package metadata

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// TestRollBackLeavesNoTrace holds a draft with failed decisions against one that never had them.
func TestRollBackLeavesNoTrace(t *testing.T) {
	create := func(d *Draft, n int) {
		id := uuid.UUID{1, byte(n)}
		p := Partition{Replicas: []Replica{{State: ReplicaOnline, Roles: InISR}}}
		d.Publish(&kraft.Topic{Name: fmt.Sprint("t", n), TopicID: id})
		d.Append(&AddPartitions{Topic: id, Partitions: []Partition{p, p}})
	}
	failures := []func(*Draft){
		func(d *Draft) { d.Abort("a panic") },
		func(d *Draft) { d.Append(&MarkBroker{Broker: 404}) },
		func(d *Draft) { d.Publish(&kraft.Topic{Name: strings.Repeat("x", 1<<16)}) }, // cannot be encoded
	}
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		limits := Limits{PartBytes: 1 + random.IntN(300)}
		clean, troubled := NewDraft(Empty(), 1, limits), NewDraft(Empty(), 1, limits)
		for n := range 20 {
			if random.IntN(2) == 0 {
				before := troubled.Savepoint()
				for extra := range random.IntN(5) {
					create(troubled, 100+extra)
				}
				troubled.Format = Format2
				failures[random.IntN(len(failures))](troubled)
				if !troubled.Aborted() {
					t.Fatalf("seed %d: the failure went unnoticed", seed)
				}
				troubled.RollBack(before)
			}
			create(clean, n)
			create(troubled, n)
		}
		want, wantParts, _ := clean.Finish()
		got, gotParts, err := troubled.Finish()
		if err != nil || !reflect.DeepEqual(gotParts, wantParts) || got.Counts != want.Counts || got.Format != want.Format {
			t.Fatalf("seed %d: %v, with %d parts and %+v, want %d and %+v", seed, err, len(gotParts), got.Counts, len(wantParts), want.Counts)
		}
	}
}
