package cluster

import (
	"context"
	"fmt"
	"testing"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

func TestGaugesSurviveFailoverAndRestart(t *testing.T) {
	t.Parallel()
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{})
	brokers := harness.StartSimBrokers(t, q, 3, simbroker.Config{})
	client := q.Client()
	defer client.Close()
	names := harness.Names("topic", 100)
	harness.Check(t, harness.CreateTopics(ctx, client, 2, 3, names...))

	brokers[1].PauseAcks()
	brokers[2].PauseAcks()
	harness.Check(t, harness.DeleteTopics(ctx, client, names...))
	harness.AwaitGauges(t, q, "100/400/0/0")

	leader := harness.Leader(t, q)
	leader.Kill()
	harness.Leader(t, q)
	mustShow(t, q, "100/400/0/0")

	// Alone, a node cannot know whether its state is the latest.
	q.Kill()
	harness.Check(t, leader.Start(ctx))
	harness.Eventually(t, func(ctx context.Context) error {
		_, err := leader.Get(ctx, "/healthz")
		return err
	})
	if gauges, err := leader.Gauges(ctx); err == nil {
		t.Fatalf("a node with no quorum shows the gauges %s", gauges)
	}
	harness.Check(t, q.Start(ctx))
	mustShow(t, q, "100/400/0/0")

	brokers[1].ResumeAcks()
	brokers[2].ResumeAcks()
	harness.AwaitGauges(t, q, "0/0/0/0")
}

// mustShow allows no moment at which a node shows anything else.
func mustShow(t *testing.T, q *harness.Quorum, want string) {
	t.Helper()
	for _, n := range q.Live() {
		if got, err := n.Gauges(t.Context()); got != want {
			t.Fatal(fmt.Errorf("node %d shows %q, want %q: %w", n.ID, got, want, err))
		}
	}
}
