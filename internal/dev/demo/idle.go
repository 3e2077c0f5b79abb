package demo

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/metadata"
)

const quietTopic = "q3-report"

func (t *tour) idleTopic(ctx context.Context) error {
	limit := max(t.pace, 500*time.Millisecond)
	t.say("")
	t.say("> Create %s with an idle limit of %v, and leave it alone.", quietTopic, limit)
	t.say("> A closed topic stays readable, on a broker that is set aside for that: here broker %d.", spare)
	config := kmsg.CreateTopicsRequestTopicConfig{
		Name: "inactive.topics.max.inactive.ms", Value: new(strconv.FormatInt(limit.Milliseconds(), 10)),
	}
	if err := t.create(ctx, quietTopic, 2, 1, config); err != nil {
		return err
	}
	if err := t.follow(ctx, 0, t.stage(metadata.StageClosed)); err != nil {
		return err
	}
	t.step(ctx, "Let a simulated consumer group subscribe to it.")
	t.cluster.Activity.SetGroup("reporting", simbroker.Group{Assigned: map[string][]int32{quietTopic: {0, 1}}})
	return t.follow(ctx, 0, t.stage(metadata.StageActive))
}

// stage awaits a stage of the quiet topic, and shows where its replicas are.
func (t *tour) stage(want metadata.Stage) observation {
	return func(ctx context.Context, page *cli.Page) (bool, error) {
		view, err := t.partitions(ctx, quietTopic)
		var brokers []int32
		for _, p := range view.Items {
			for _, r := range p.Replicas {
				brokers = append(brokers, r.Broker)
			}
		}
		slices.Sort(brokers)
		stage := view.Topic.Stage
		if stage == metadata.StageUnknown.String() {
			stage = "not judged yet"
		}
		page.Linef("%-14s  replicas on broker %s", stage, cli.List(slices.Compact(brokers)))
		return view.Topic.Stage == want.String(), err
	}
}
