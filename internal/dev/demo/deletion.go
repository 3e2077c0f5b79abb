package demo

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
	"github.com/controllerd/controllerd/internal/dev"
	"github.com/controllerd/controllerd/internal/kafka/client"
)

// gauges are topics and replicas to delete, and then those that are ineligible.
type gauges [4]float64

// blocked is the doomed topic, with two replicas on the absent broker.
var blocked = gauges{0, 0, 1, 2}

func (t *tour) blockedDeletion(ctx context.Context) error {
	t.say("")
	t.say("> Delete %s while broker %d is down, and read the four gauges from each controller's /metrics.", doomedTopic, absent)
	t.say("> Ineligible means blocked: a broker that holds a replica cannot be told.")
	if _, err := console.DeleteTopics(ctx, t.cluster.Quorum, doomedTopic); err != nil {
		return err
	}
	if err := t.await(ctx, t.backlog(blocked)); err != nil {
		return err
	}
	t.step(ctx, "Kill the leader with SIGKILL, and at once create a topic.")
	killed, err := t.failOver(ctx)
	if err != nil {
		return err
	}
	if err := t.await(ctx, t.backlog(blocked)); err != nil {
		return err
	}
	t.step(ctx, "Start controller %d again.", killed)
	if err := t.do(ctx, dev.ActionStart, killed); err != nil {
		return err
	}
	return t.await(ctx, t.backlog(blocked))
}

func (t *tour) failOver(ctx context.Context) (killed int32, err error) {
	before, err := client.DescribeQuorum(ctx, t.cluster.Quorum)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	if err := t.do(ctx, dev.ActionKill, before.LeaderID); err != nil {
		return 0, err
	}
	if err := t.create(ctx, "after-failover", 1, 2); err != nil {
		return 0, err
	}
	took := time.Since(start)
	after, err := client.DescribeQuorum(ctx, t.cluster.Quorum)
	if err == nil {
		t.show(fmt.Sprintf("Controller %d took over from %d, and committed the topic %d ms after the kill.\n", after.LeaderID, before.LeaderID,
			took.Milliseconds()))
	}
	return before.LeaderID, err
}

// backlog awaits the same gauges on every controller that runs.
func (t *tour) backlog(want gauges) observation {
	return func(ctx context.Context, page *cli.Page) (agreed bool, err error) {
		agreed = true
		page.Row("CONTROLLER", "TOPICS TO DELETE", "REPLICAS", "INELIGIBLE TOPICS", "INELIGIBLE REPLICAS")
		for _, m := range t.cluster.Members() {
			switch {
			case m.Kind != dev.KindController:
			case !m.Running:
				page.Row(fmt.Sprint(m.ID, " (down)"), "", "", "", "")
			default:
				got, err := scrape(ctx, m.HTTP)
				if err != nil {
					return false, err
				}
				page.Row(m.ID, got[0], got[1], got[2], got[3])
				agreed = agreed && got == want
			}
		}
		view, err := adminapi.DeletionsCommand.CallLeader(ctx, t.cluster.Quorum, adminapi.DeletionQuery{})
		for _, pending := range view.Items {
			for _, wait := range pending.Waits {
				page.Linef("%s waits for %s: %s", pending.Topic, cli.Count(wait.Replicas, "replica"), wait.Detail)
			}
		}
		return agreed, err
	}
}

func scrape(ctx context.Context, url string) (got gauges, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/metrics", nil)
	if err != nil {
		return got, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return got, err
	}
	defer resp.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(resp.Body)
	if err != nil {
		return got, err
	}
	for i, name := range []string{"topics", "replicas", "ineligibletopics", "ineligiblereplicas"} {
		series := families["kafka_controller_kafkacontroller_"+name+"todeletecount"].GetMetric()
		if len(series) == 0 {
			return got, fmt.Errorf("%s does not show the gauges yet", url)
		}
		got[i] = series[0].GetGauge().GetValue()
	}
	return got, nil
}
