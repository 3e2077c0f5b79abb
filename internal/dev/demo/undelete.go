package demo

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

const mistakenTopic = "invoices"

func (t *tour) undelete(ctx context.Context) error {
	t.say("")
	t.say("> Create %s with %s of an hour, and delete it by mistake.", mistakenTopic, deletion.GraceKey)
	t.say("> It goes offline, so its clients notice, and the brokers keep its logs.")
	grace := kmsg.CreateTopicsRequestTopicConfig{Name: deletion.GraceKey, Value: new("3600000")}
	if err := t.create(ctx, mistakenTopic, 2, 2, grace); err != nil {
		return err
	}
	if _, err := console.DeleteTopics(ctx, t.cluster.Quorum, mistakenTopic); err != nil {
		return err
	}
	if err := t.await(ctx, t.mistaken(false)); err != nil {
		return err
	}
	t.step(ctx, "Run: controllerd topics undelete %s", mistakenTopic)
	back, err := adminapi.Undelete.CallLeader(ctx, t.cluster.Quorum, mistakenTopic)
	if err != nil {
		return err
	}
	t.show(cli.Draw(func(page *cli.Page) { console.DrawUndeleted(page, back) }))
	return t.await(ctx, t.mistaken(true))
}

// mistaken awaits that all partitions of the topic have a leader, or that none has.
func (t *tour) mistaken(led bool) observation {
	return func(ctx context.Context, page *cli.Page) (bool, error) {
		view, err := t.partitions(ctx, mistakenTopic)
		console.DrawPartitions(page, view.Items)
		return !slices.ContainsFunc(view.Items, func(p adminapi.Partition) bool { return (p.Leader >= 0) != led }), err
	}
}
