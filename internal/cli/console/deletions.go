package console

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

func deletionsOf(topic string) func(adminapi.Query) adminapi.DeletionQuery {
	return func(q adminapi.Query) adminapi.DeletionQuery { return adminapi.DeletionQuery{Query: q, Topic: topic} }
}

func pendingDeletions(ctx context.Context, c *cli.Client, topic string) (adminapi.Deletions, error) {
	return askAll(ctx, c, adminapi.DeletionsCommand, deletionsOf(topic),
		func(v *adminapi.Deletions) *adminapi.Page[deletion.Pending] { return &v.Page })
}

// Deletions lists the pending deletions of a topic, or with "" of all.
func Deletions(ctx context.Context, s cli.Session, topic string) error {
	view, err := pendingDeletions(ctx, s.Client, topic)
	if err != nil {
		return err
	}
	left, err := leftBehind(ctx, s.Client, topic)
	if err != nil {
		return err
	}
	return s.Print(view, func(page *cli.Page) {
		if len(view.Items) > 0 {
			DrawPending(page, view.Items)
			drawRemedies(page, view.Items)
			page.Linef("")
		}
		page.Linef("Deletions in the cluster: %s.", summarizeBacklog(view.Gauges, view.InGrace))
		drawLeftBehind(page, left.Items)
	})
}

// DrawPending draws a table of pending deletions.
func DrawPending(page *cli.Page, pending []deletion.Pending) {
	page.Row("TOPIC", "AGE", "REQUESTED BY", "REPLICAS LEFT", "WAITS FOR")
	for _, p := range pending {
		var waits []string
		if p.Grace != nil {
			waits = append(waits, describeGrace(p.Grace))
		}
		for _, w := range p.Waits {
			waits = append(waits, describeWait(w.Broker, w.Reason))
		}
		page.Row(p.Topic, age(p.AgeMs), p.RequestedBy, p.Replicas, strings.Join(waits, ", "))
	}
}

func describeWait(broker int32, reason deletion.Reason) string {
	return fmt.Sprintf("broker %d (%s)", broker, strings.TrimPrefix(words(reason), "broker "))
}

// drawRemedies explains the first wait of each kind on each broker.
func drawRemedies(page *cli.Page, pending []deletion.Pending) {
	explained := map[string]bool{}
	if i := slices.IndexFunc(pending, func(p deletion.Pending) bool { return p.Queued }); i >= 0 {
		page.Linef("")
		page.Linef("`controllerd topics undelete %s` takes its deletion back, and `topics purge` ends its wait.", pending[i].Topic)
	}
	for _, p := range pending {
		for _, w := range p.Waits {
			kind := describeWait(w.Broker, w.Reason)
			if w.Reason == deletion.Acknowledgement || explained[kind] {
				continue
			}
			explained[kind] = true
			page.Linef("")
			page.Linef("%s: %s", p.Topic, w.Detail)
			if w.Command != "" {
				page.Linef("  %s", w.Command)
			}
		}
	}
}

func summarizeBacklog(g deletion.Gauges, inGrace int) string {
	if g == (deletion.Gauges{}) {
		return "none pending"
	}
	summary := fmt.Sprintf("%s and %s under way, %s and %s blocked",
		cli.Count(g.Topics, "topic"), cli.Count(g.Replicas, "replica"), cli.Count(g.IneligibleTopics, "topic"),
		cli.Count(g.IneligibleReplicas, "replica"))
	if inGrace > 0 {
		summary += fmt.Sprintf(", %s only by a grace", cli.Count(inGrace, "topic"))
	}
	return summary
}

// DeletionHistory lists the latest completed deletions of a topic, or with "" of all.
func DeletionHistory(ctx context.Context, s cli.Session, topic string) error {
	type history = adminapi.Page[adminapi.CompletedDeletion]
	view, err := askAll(ctx, s.Client, adminapi.HistoryCommand, deletionsOf(topic), func(v *history) *history { return v })
	if err != nil {
		return err
	}
	return s.Print(view, func(page *cli.Page) {
		page.Row("TOPIC", "REQUESTED AT", "REQUESTED BY", "TOOK", "TOPIC ID", "MAY BE LEFT ON")
		for _, d := range view.Items {
			var brokers []int32
			for _, left := range d.LeftBehind {
				brokers = append(brokers, left.Broker)
			}
			took := age(d.CompletedAt.Sub(d.RequestedAt).Milliseconds())
			page.Row(d.Topic, d.RequestedAt.Format(time.RFC3339), d.RequestedBy, took, d.TopicID, cli.List(brokers))
		}
		if topic != "" && len(view.Items) > 0 && view.Items[0].Partitions > 0 {
			page.Linef("")
			page.Linef("This creates it again, empty:")
			page.Linef("  %s", createCommand(view.Items[0]))
		}
	})
}

func createCommand(d adminapi.CompletedDeletion) string {
	command := fmt.Sprintf("controllerd topics create --partitions %d --replication-factor %d", d.Partitions, d.ReplicationFactor)
	for _, key := range slices.Sorted(maps.Keys(d.Configs)) {
		command += " --config '" + strings.ReplaceAll(key+"="+d.Configs[key], "'", `'\''`) + "'"
	}
	return command + " -- " + d.Topic
}
