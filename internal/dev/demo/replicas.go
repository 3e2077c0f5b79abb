package demo

import (
	"context"
	"errors"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
	"github.com/controllerd/controllerd/internal/dev"
	"github.com/controllerd/controllerd/internal/metadata"
)

const (
	smallTopic  = "payments"
	doomedTopic = "old-logs"
	wideTopic   = "clicks"
)

func (t *tour) replicaStates(ctx context.Context) error {
	t.say("")
	t.say("> Create %s, %s and %s, on three brokers. This is %[1]s:", smallTopic, doomedTopic, wideTopic)
	if err := errors.Join(t.create(ctx, smallTopic, 3, 3), t.create(ctx, doomedTopic, 2, 3), t.create(ctx, wideTopic, 300, 3)); err != nil {
		return err
	}
	if err := t.await(ctx, t.replicas(metadata.ReplicaOnline, 9)); err != nil {
		return err
	}
	t.step(ctx, "Stop broker %d.", absent)
	if err := t.do(ctx, dev.ActionStop, absent); err != nil {
		return err
	}
	return t.await(ctx, t.replicas(metadata.ReplicaOffline, 3))
}

// replicas awaits so many replicas of the small topic in a state.
func (t *tour) replicas(state metadata.ReplicaState, count int) observation {
	return func(ctx context.Context, page *cli.Page) (bool, error) {
		view, err := t.partitions(ctx, smallTopic)
		console.DrawPartitions(page, view.Items)
		return view.Topic.Replicas[state.String()] == count, err
	}
}

func (t *tour) partitions(ctx context.Context, topic string) (adminapi.Partitions, error) {
	return adminapi.PartitionsCommand.CallLeader(ctx, t.cluster.Quorum, adminapi.PartitionQuery{Topic: topic})
}
