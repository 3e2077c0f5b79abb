package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func historyCommand() *cobra.Command {
	var q adminapi.EpisodeQuery
	command := &cobra.Command{
		Use:   "history [TOPIC]",
		Short: "Show what has happened, why, and who asked",
		Long: "Shows elections, ISR and replica state changes, fencings, moves, deletions and config changes.\n" +
			"A time is how long ago (90m), a time of day (03:00), or a date with one (\"2026-03-01 03:00\", or RFC 3339).",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := command.Flags()
	broker := flags.Int32("broker", 0, "only what concerns this broker")
	partition := flags.Int32("partition", 0, "only what concerns this partition of the topic")
	for name, bound := range map[string]*time.Time{"since": &q.Since, "until": &q.Until} {
		flags.Func(name, "only what happened "+name+" this `time`", func(text string) (err error) {
			*bound, err = console.ParseTime(text, time.Now())
			return err
		})
	}
	limit := flags.Int("limit", 50, "how many of the latest episodes to show; an episode is a burst of like events with one cause")
	flags.IntVar(&q.Examples, "examples", adminapi.DefaultExamples, "how many events to show of each episode")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		if *limit < 1 || q.Examples < 1 {
			return cli.Usagef("--limit and --examples must be at least 1")
		}
		q.Topic = optional(s.Args)
		if flags.Changed("broker") {
			q.Broker = broker
		}
		if flags.Changed("partition") {
			q.Partition = partition
		}
		return console.History(ctx, s, q, *limit)
	})
}
