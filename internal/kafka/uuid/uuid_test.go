package uuid_test

import (
	"bytes"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/uuid"
)

func TestTextFormIsKafkas(t *testing.T) {
	const text = "AAAAAAAAAAAAAAAAAAAAAQ" // the metadata log's topic id
	id, err := uuid.Parse(text)
	if err != nil || id != (uuid.UUID{15: 1}) || id.String() != text {
		t.Fatalf("Parse(%q) = %v, %v", text, id, err)
	}
	for _, bad := range []string{"", "short", text + "AA", "AAAAAAAAAAAAAAAAAAAA+Q"} {
		if _, err := uuid.Parse(bad); err == nil {
			t.Errorf("Parse(%q) succeeded", bad)
		}
	}
}

func TestFromSkipsUnusableIDs(t *testing.T) {
	reserved, dashed, good := uuid.UUID{15: 99}, uuid.UUID{0: 62 << 2}, uuid.UUID{0: 1}
	source := bytes.NewReader(bytes.Join([][]byte{reserved[:], dashed[:], good[:]}, nil))
	if got := uuid.From(source); got != good {
		t.Fatalf("From = %v, want %v", got, good)
	}
}
