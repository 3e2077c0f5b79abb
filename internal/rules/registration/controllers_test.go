package registration_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/rules/features"
	"github.com/controllerd/controllerd/internal/rules/registration"
)

func TestRegistrations(t *testing.T) {
	c := metadatatest.New(t, features.Defaults(kraft.LevelUnregisterController-1)...)
	text, err := registration.Encode(&kraft.RegisterController{
		ControllerID: 8, Features: features.Supported(), Endpoints: []kraft.Endpoint{{Name: "A", Host: "a"}, {Name: "B", Host: "b"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, records := range []int{1, 0} {
		if written := c.Do(func(d *metadata.Draft) { registration.Register(d, registration.Decode(text)) }); len(written) != records {
			t.Errorf("wrote %v, want %d records", written, records)
		}
	}
	if r := registration.Decode(""); r != nil {
		t.Errorf("an empty profile registers %+v", r)
	}
	member, gone := registration.Describe(c.State, []int32{8}, "B"), registration.Describe(c.State, nil, "B")
	if len(member) != 1 || member[0].Host != "b" || len(gone) > 0 {
		t.Errorf("a member is listed as %+v, and one that has left as %+v", member, gone)
	}
	unregister := func(id int32, want error) {
		c.Do(func(d *metadata.Draft) {
			metadatatest.Expect(t, "unregister", request.Code(registration.Unregister(d, id)), want)
		})
	}
	unregister(8, kerr.UnsupportedVersion)
	c.Publish(&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.LevelUnregisterController)})
	unregister(c.Leader, kerr.InvalidRequest)
	unregister(8, nil)
	unregister(8, kerr.ControllerIDNotRegistered)
}
