package registration_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/registration"
)

// voters reads words of three letters: a node id, its directory and its host.
func voters(text string) (set []kraft.Voter) {
	for word := range strings.FieldsSeq(text) {
		set = append(set, kraft.Voter{
			ID: int32(word[0]), DirectoryID: uuid.UUID{word[1]}, Endpoints: []kraft.VoterEndpoint{{Name: "CONTROLLER", Host: word[2:]}},
		})
	}
	return set
}

// written spells the voters records of a draft, each in brackets.
func written(t *testing.T, d *metadata.Draft) (text string) {
	state, parts, err := d.Finish()
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range parts {
		for record, err := range metadata.Decode(part.Data) {
			if err != nil {
				t.Fatal(err)
			}
			metadata.NewTranslator(state).Translate(record, func(r kraft.Record) {
				var words []string
				for _, v := range r.(*kraft.Voters).Voters {
					words = append(words, fmt.Sprintf("%c%c%s", v.ID, v.DirectoryID[0], v.Endpoints[0].Host))
				}
				text += fmt.Sprint(words)
			})
		}
	}
	return text
}

func TestVotersChangeOneAtATime(t *testing.T) {
	for _, tc := range []struct{ name, from, to, want string }{
		{"the first", "", "1ax 2ax 3ax", "[1ax 2ax 3ax]"},
		{"no change", "1ax 2ax", "1ax 2ax", ""},
		{"none known", "1ax", "", ""},
		{"addresses alone", "1ax 2ax", "1ay 2ay", "[1ay 2ay]"},
		{"one more", "1ax", "1ay 2ax", "[1ay 2ax]"},
		{"two more", "2ax", "1ax 2ax 3ax", "[1ax 2ax][1ax 2ax 3ax]"},
		{"two fewer", "1ax 2ax 3ax", "3ax", "[2ax 3ax][3ax]"},
		{"two new disks", "1ax 2ax 3ax", "1bx 2bx 3ax", "[1bx 2ax 3ax][1bx 2bx 3ax]"},
		{"all others", "4ax 3ax", "1ax 2ax", "[1ax 3ax 4ax][1ax 2ax 3ax 4ax][1ax 2ax 3ax][1ax 2ax]"},
	} {
		c := metadatatest.New(t, features.Defaults(kraft.MinLevel)...)
		c.Publish(&kraft.Voters{Voters: voters(tc.from)})
		d := metadata.NewDraft(c.State, c.Now, metadata.DefaultLimits())
		registration.PublishVoters(d, voters(tc.to))
		if got := written(t, d); got != tc.want {
			t.Errorf("%s: wrote %s, want %s", tc.name, got, tc.want)
		}
	}
}
