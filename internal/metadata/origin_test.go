package metadata

import (
	"fmt"
	"slices"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

// withOrigins creates topics, and returns the state with the size of its records.
func withOrigins(t *testing.T, origins []Origin) (s *State, size int) {
	d := NewDraft(Empty(), 0, DefaultLimits())
	d.Format = Format2
	for i, origin := range origins {
		id := uuid.New()
		d.Publish(&kraft.Topic{Name: fmt.Sprint(i), TopicID: id})
		d.Append(&MarkTopic{Topic: id})
		if origin != (Origin{}) {
			d.Append(&MarkOrigin{id, origin})
		}
	}
	s, parts, err := d.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return s, len(parts[0].Data)
}

func TestOriginsSurviveASnapshot(t *testing.T) {
	origins := []Origin{{}, {By: "User:first", At: 1<<32 - 1}}
	for i := range 10 * maxRecalled {
		origins = append(origins, Origin{By: fmt.Sprint("User:", i%(2*maxRecalled)), At: uint32(1_800_000_000 - i)})
	}
	s, _ := withOrigins(t, origins)
	d := NewDraft(Empty(), 0, DefaultLimits())
	for part, err := range s.Encode() {
		if err != nil {
			t.Fatal(err)
		}
		d.Replay(slices.Clone(part))
	}
	if err := d.Err(); err != nil {
		t.Fatal(err)
	}
	for i, want := range origins {
		if got := d.Origin(d.TopicNamed(fmt.Sprint(i))); got != want {
			t.Fatalf("topic %d has the origin %+v, want %+v", i, got, want)
		}
	}
}

func TestAnOriginTakesFourBytesOfTheLog(t *testing.T) {
	const topics = 1000
	_, without := withOrigins(t, make([]Origin, topics))
	_, with := withOrigins(t, slices.Repeat([]Origin{{By: "User:CN=provisioner,OU=platform", At: 1_800_000_000}}, topics))
	if more := with - without; more/topics != 4 {
		t.Errorf("%d origins take %d bytes", topics, more)
	}
}
