package node

import (
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
)

func TestAQuorumIsUsedOnceItHoldsWhatItsFoundingDidNotWrite(t *testing.T) {
	user := func(name string) kraft.Record { return &kraft.UserScramCredential{Name: name, Mechanism: 1} }
	clusterDefault := func(key string) kraft.Record {
		return &kraft.Config{ResourceType: kraft.ConfigBroker, Name: key, Value: new("2")}
	}
	founding := []kraft.Record{
		&kraft.FeatureLevel{Name: kraft.MetadataVersion, Level: int16(kraft.MinLevel)}, user("admin"), clusterDefault(features.MinISRKey),
	}
	broker := &kraft.RegisterBroker{BrokerID: 1}
	for name, later := range map[string][]kraft.Record{
		"nothing":                nil,
		"a broker":               {broker},
		"a broker that has gone": {broker, &kraft.UnregisterBroker{BrokerID: 1}},
		"a topic":                {&kraft.Topic{Name: "orders", TopicID: uuid.New()}},
		"another user":           {user("alice")},
		"a config":               {clusterDefault("num.io.threads")},
	} {
		d := metadata.NewDraft(metadata.Empty(), 0, metadata.DefaultLimits())
		for _, r := range append(founding, later...) {
			d.Publish(r)
		}
		if got := used(&d.State, founding); got != (later != nil) {
			t.Errorf("with %s, used is %v", name, got)
		}
	}
}
