package metadata_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

func TestShortfallsFollowTheMinimumISR(t *testing.T) {
	const in = metadata.InISR
	c := metadatatest.New(t, kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.Level44IV2)})
	c.AddTopic("whole", in, in, in)
	c.AddTopic("single", in)
	c.AddTopic("growing", in, in, metadata.Adding)
	c.AddTopic("two", in, in, 0)
	c.AddTopic("one", in, 0, 0)
	c.AddTopic("none", 0, 0)
	expect := func(want [3]int) {
		t.Helper()
		if got := [3]int{c.UnderMinISR(1), c.UnderMinISR(2), c.UnderMinISR(99)}; got != want || c.UnderReplicated() != 3 {
			t.Errorf("%d are under-replicated and %v under their minimum, want 3 and %v", c.UnderReplicated(), got, want)
		}
	}
	expect([3]int{1, 2, 4})
	for _, step := range []struct {
		topic string
		value *string
		want  [3]int
	}{
		{"two", new("3"), [3]int{2, 3, 4}},
		{"one", new("1"), [3]int{2, 2, 3}},
		{"two", nil, [3]int{1, 1, 3}},
	} {
		d := metadata.NewDraft(c.State, 0, metadata.DefaultLimits()) // no snapshot, which would count afresh
		d.Publish(&kraft.Config{
			ResourceType: int8(kmsg.ConfigResourceTypeTopic), ResourceName: step.topic, Name: "min.insync.replicas", Value: step.value,
		})
		c.State = &d.State
		expect(step.want)
	}
}
