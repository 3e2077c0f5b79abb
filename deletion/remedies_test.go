package deletion

import (
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
)

func TestNoRemedyGivesUpTheOnlyCopyOfAnotherTopic(t *testing.T) {
	c := metadatatest.New(t)
	c.Publish(&kraft.RegisterBroker{BrokerID: 1, Fenced: true}, &kraft.RegisterBroker{BrokerID: 2, Fenced: true})
	c.AddTopic("only-on-1", metadata.InISR)
	if detail, command := remedyForFenced(c.State, 1); command != "" || !strings.Contains(detail, "only copy") {
		t.Errorf("the remedy for its broker is %q, %q", detail, command)
	}
	if _, command := remedyForFenced(c.State, 2); !strings.HasSuffix(command, "--id 2") {
		t.Errorf("the command for an empty broker is %q", command)
	}
}

func TestADeadTargetIsNotSaidToCatchUp(t *testing.T) {
	c := metadatatest.New(t)
	c.Publish(&kraft.RegisterBroker{BrokerID: 1}, &kraft.RegisterBroker{BrokerID: 2, Fenced: true})
	for id, want := range map[metadata.BrokerID]string{1: "to catch up", 2: "is down", 3: "is down"} {
		if got := describeTarget(c.State, id, 0); !strings.Contains(got, want) {
			t.Errorf("of broker %d it says %q, want %q", id, got, want)
		}
	}
}
