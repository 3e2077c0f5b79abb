// Package demo is the tour of `controllerd dev --demo`. It acts on a dev cluster
// as a user would, and prints what the cluster then reports: every state and
// figure is read back, and a step whose outcome does not come fails the tour.
package demo

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
	"github.com/controllerd/controllerd/internal/dev"
)

const (
	// absent is the broker that is away for the first three acts.
	absent = 3
	// spare is the broker that is set aside for closed topics.
	spare = 4
	// actTimeout is how long an act may wait for the cluster, beside its pauses.
	actTimeout = time.Minute
)

// Prepare returns options with what the tour needs added.
func Prepare(options dev.Options) dev.Options {
	options.Brokers, options.RejoinLimit = spare, 4
	options.Overrides = append([]string{
		"inactive.topics.close.enable=true", fmt.Sprint("inactive.topics.close.brokers=", spare), "inactive.topics.check.interval.ms=250",
	}, options.Overrides...)
	return options
}

type tour struct {
	cluster *dev.Cluster
	out     io.Writer
	pace    time.Duration
}

// Run gives the tour on a cluster that was started with Prepare's options.
func Run(ctx context.Context, cluster *dev.Cluster, out io.Writer, pace time.Duration) error {
	t := &tour{cluster, out, pace}
	acts := []struct {
		title string
		play  func(context.Context) error
	}{
		{"Every replica has a state", t.replicaStates},
		{"A deletion is tracked until the last broker has it, whoever leads", t.blockedDeletion},
		{"ISR changes commit at once, and reach brokers in batches", t.isrBatching},
		{"An idle topic is moved aside, and comes back when it is used", t.idleTopic},
		{"A wrong deletion is taken back", t.undelete},
	}
	t.say("")
	t.say("The demo follows. Lines with > are what it does; indented lines are what it reads back.")
	for i, act := range acts {
		t.pause(ctx)
		t.say("")
		t.say("== %d/%d  %s", i+1, len(acts), act.title)
		ctx, cancel := context.WithTimeout(ctx, actTimeout+10*pace)
		err := act.play(ctx)
		cancel()
		if err != nil {
			return fmt.Errorf("part %d of the demo: %w", i+1, err)
		}
	}
	t.say("")
	t.say("== The demo is over, and the cluster is yours. Its status page is %s", cluster.Members()[0].HTTP)
	return nil
}

// create leaves the placement to the controller, which avoids the spare broker.
func (t *tour) create(
	ctx context.Context, name string, partitions int32, replicas int16, configs ...kmsg.CreateTopicsRequestTopicConfig,
) error {
	shape := kmsg.CreateTopicsRequestTopic{NumPartitions: partitions, ReplicationFactor: replicas, Configs: configs}
	_, err := console.CreateTopics(ctx, t.cluster.Quorum, shape, name)
	return err
}

func (t *tour) do(ctx context.Context, action dev.Action, id int32) error {
	_, err := t.cluster.Do(ctx, action, strconv.Itoa(int(id)))
	return err
}

func (t *tour) say(format string, args ...any) {
	fmt.Fprintln(t.out, cli.Text(fmt.Sprintf(format, args...)))
}
