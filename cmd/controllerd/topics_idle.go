package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
)

func idleTopicsCommand() *cobra.Command {
	var page inactivity.Page
	command := &cobra.Command{
		Use: "idle", Short: "Show how long each topic has been unused",
		Long: `Show each topic's state, idle time and the reason for them, with its size, age and
creator, and what the topics hold that have been unused for long enough.

If neither closing nor deleting is on, topics are watched from the first time
that someone asks, so idle times start at zero then.`,
	}
	command.Flags().StringSliceVar(&page.States, "state", nil, "show only topics in these `states`, such as due,closed")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		report, err := cli.Call(ctx, s.Client, adminapi.ReportCommand, page)
		for err == nil && report.Next != "" {
			earlier := report.Topics
			page.From = report.Next
			report, err = cli.Call(ctx, s.Client, adminapi.ReportCommand, page)
			report.Topics = append(earlier, report.Topics...)
		}
		if err != nil {
			return err
		}
		return s.Print(report, func(page *cli.Page) { drawIdleTopics(page, report) })
	})
}

func drawIdleTopics(page *cli.Page, report inactivity.Report) {
	span := func(ms int64) time.Duration { return (time.Duration(ms) * time.Millisecond).Truncate(time.Second) }
	page.Row("TOPIC", "STATE", "IDLE", "LIMIT", "SIZE", "AGE", "CREATOR", "REASON")
	for _, t := range report.Topics {
		size, age := "-", "-"
		if t.SizeBytes != nil {
			size = cli.Bytes(*t.SizeBytes).Rounded()
		}
		if t.AgeMs != nil {
			age = days(span(*t.AgeMs))
		}
		if t.DeleteInMs != nil {
			t.Reason += ", in " + span(*t.DeleteInMs).String()
		}
		if t.Mishap != "" {
			t.Reason += " (" + t.Mishap + ")"
		}
		page.Row(t.Name, t.State, span(t.IdleMs), span(t.MaxInactiveMs), size, age, cmp.Or(t.Creator, "-"), t.Reason)
	}
	drawFreeable(page, report.Freeable)
	if report.DryRun {
		report.Action += ", as a dry run"
	}
	page.Linef("Action: %s. Topics have been watched for %s.", report.Action, span(report.WatchedMs))
	if report.Problem != "" {
		page.Linef("No topic can be called idle: %s.", report.Problem)
	}
	if report.Warning != "" {
		page.Linef("Warning: %s.", report.Warning)
	}
}

// days shortens a long time to whole days.
func days(d time.Duration) string {
	const day = 24 * time.Hour
	if d < 2*day {
		return d.String()
	}
	return fmt.Sprintf("%dd", d/day)
}

func drawFreeable(page *cli.Page, total inactivity.Total) {
	if total.Topics == 0 {
		page.Linef("No topic is inactive, retained or due, so nothing would be freed.")
		return
	}
	size := cli.Bytes(total.Bytes).Rounded()
	if total.Unmeasured > 0 {
		size += ", beside " + cli.Count(total.Unmeasured, "topic") + " of unknown size"
	}
	page.Linef("Deleting what is inactive, retained or due would free %s, %s, %s and %s.",
		cli.Count(total.Topics, "topic"), cli.Count(total.Partitions, "partition"), cli.Count(total.Replicas, "replica"), size)
}

func closeTopicsCommand() *cobra.Command {
	return eachTopic(adminapi.CloseCommand, "close TOPIC...", "Set topics aside until they are written to or subscribed to")
}

func reopenTopicsCommand() *cobra.Command {
	return eachTopic(adminapi.ReopenCommand, "reopen TOPIC...", "Bring closed topics back to their brokers")
}

func eachTopic(change adminapi.Command[string, inactivity.TopicReport], use, short string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.MinimumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions}
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		var refusals error
		changed := []inactivity.TopicReport{}
		for _, name := range s.Args {
			if topic, err := cli.Call(ctx, s.Client, change, name); err != nil {
				refusals = errors.Join(refusals, err)
			} else {
				changed = append(changed, topic)
			}
		}
		return errors.Join(refusals, s.Print(changed, func(page *cli.Page) {
			for _, t := range changed {
				page.Linef("%s is %s: %s.", t.Name, t.State, t.Reason)
			}
		}))
	})
}
