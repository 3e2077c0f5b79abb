package demo

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/dev"
)

func (t *tour) isrBatching(ctx context.Context) error {
	before, err := t.batching(ctx)
	if err != nil {
		return err
	}
	t.say("")
	t.say("> Start broker %d. It rejoins the in-sync replicas (ISR) of %s, a few partitions at a time.", absent, wideTopic)
	if err := t.do(ctx, dev.ActionStart, absent); err != nil {
		return err
	}
	if err := t.follow(ctx, 300*time.Millisecond, t.rejoining); err != nil {
		return err
	}
	after, err := t.batching(ctx)
	if err != nil {
		return err
	}
	if after.Node == before.Node { // the counts are each leader's own
		t.show(fmt.Sprintf("In all topics, %d ISR changes went to brokers in %s (isr.change.report.interval.ms=%d).\n",
			after.Changes-before.Changes, cli.Count(after.Propagations-before.Propagations, "update"), after.IntervalMs))
	}
	t.step(ctx, "Look at the deletion of %s again.", doomedTopic)
	return t.await(ctx, t.backlog(gauges{}))
}

// rejoining compares the full ISRs of the wide topic on the leader and on a broker.
func (t *tour) rejoining(ctx context.Context, page *cli.Page) (bool, error) {
	watcher, seen := t.cluster.Simulated[0], 0
	topic, _ := watcher.Topic(wideTopic)
	for _, p := range topic.Partitions {
		if len(p.ISR) == len(p.Replicas) {
			seen++
		}
	}
	view, err := t.partitions(ctx, wideTopic)
	all := int(view.Topic.Partitions)
	page.Linef("partitions with a full ISR: %3d committed, %3d as broker %d sees it", all-view.Topic.UnderReplicatedPartitions, seen,
		watcher.ID())
	return seen == all, err
}

func (t *tour) batching(ctx context.Context) (*adminapi.Batching, error) {
	view, err := adminapi.ISRCommand.CallLeader(ctx, t.cluster.Quorum, adminapi.None{})
	if err == nil && view.Batching == nil {
		err = errors.New(view.LeaderError)
	}
	return view.Batching, err
}
