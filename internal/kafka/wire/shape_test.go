package wire

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestEntriesAreCountedWithoutDecoding(t *testing.T) {
	req := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{
		{Topic: "configured", Configs: []kmsg.CreateTopicsRequestTopicConfig{{Name: "null"}, {Name: "set", Value: new("1")}}},
		{Topic: "placed", ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: []int32{1, 2, 3}}}},
	}}
	req.Topics[0].UnknownTags.Set(7, []byte("tagged"))
	for version, want := range map[int16]int{0: 5, 4: 5, 5: 6, 7: 6} {
		shape, ok := ShapeOf(new(kmsg.CreateTopicsRequest), version)
		req.Version = version
		frame, err := AppendBareRequest(nil, 1, "", req)
		if !ok || err != nil {
			t.Fatal(version, ok, err)
		}
		rest := frame[FixedHeaderBytes:]
		if got, err := shape.Entries(rest); got != want || err != nil {
			t.Errorf("version %d has %d entries, want %d: %v", version, got, want, err)
		}
		for size := range rest {
			if _, err := shape.Entries(rest[:size]); !errors.Is(err, ErrMalformed) {
				t.Errorf("version %d, cut to %d bytes: %v", version, size, err)
			}
		}
	}
}

func TestAVersionWithTaggedFieldsHasNoShape(t *testing.T) {
	for version, want := range map[int16]bool{11: true, 12: false} {
		if _, ok := ShapeOf(new(kmsg.FetchRequest), version); ok != want {
			t.Errorf("Fetch v%d has a shape: %v", version, ok)
		}
	}
}
