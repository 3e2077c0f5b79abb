package node_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestABugInARuleWritesNothingAndIsNotRetried(t *testing.T) {
	address, err := harness.FreeAddress()
	harness.Check(t, err)
	cfg, err := settings.Load(settings.Sources{Standalone: true, Overrides: []string{
		"process.roles=controller", "node.id=1", "listeners=CONTROLLER://" + address, "controller.listener.names=CONTROLLER",
		"log.dirs=" + t.TempDir(), "http.listener=",
	}})
	harness.Check(t, err)
	n, err := node.Start(cfg, node.Options{Loggers: logging.New(io.Discard, hclog.Off, false)})
	harness.Check(t, err)
	defer func() { harness.Check(t, n.Close()) }()

	// do gives out producer ids up to next, once the node leads, and then goes on.
	do := func(next int64, then func(*metadata.Draft)) (outcome error) {
		harness.Eventually(t, func(ctx context.Context) error {
			leader, err := n.Controller.Await(ctx)
			if err != nil {
				return err
			}
			outcome = leader.Do(core.Once(func(_ *core.Core, d *metadata.Draft) {
				d.Publish(&kraft.ProducerIDs{NextProducerID: next})
				then(d)
			}))
			if errors.Is(outcome, kerr.NotController) {
				return outcome
			}
			return nil
		})
		return outcome
	}
	harness.Check(t, do(500, func(*metadata.Draft) {}))
	leader := n.Controller.Leader()
	for name, bug := range map[string]func(*metadata.Draft){
		"a panic":                    func(*metadata.Draft) { panic("planted") },
		"a record that does not fit": func(d *metadata.Draft) { d.Append(&metadata.MarkBroker{Broker: 404}) },
	} {
		if err := do(2000, bug); !errors.Is(err, kerr.UnknownServerError) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	harness.Check(t, do(1000, func(*metadata.Draft) {}))
	if next := n.FSM.Image().NextProducerID; next != 1000 {
		t.Errorf("the next producer id is %d, want 1000", next)
	}
	if n.Controller.Leader() != leader {
		t.Error("the bugs have ended the leadership")
	}
}
