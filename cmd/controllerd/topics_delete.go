package main

import (
	"context"
	"os"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func deleteTopicsCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "delete TOPIC...", Short: "Delete topics, and all their messages",
		Long: `Delete topics, and all their messages. A name is taken as it is, never as a pattern.
Brokers then give their replicas up, which 'controllerd deletions' follows. With
delete.topic.grace.ms a topic first goes offline, and 'topics undelete' brings it back.`,
		Args: cobra.MinimumNArgs(1),
	}
	dryRun := command.Flags().Bool("dry-run", false, "say what would happen, and delete nothing")
	yes := command.Flags().Bool("yes", false, "on a terminal, do not ask before deleting an internal topic")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		if *dryRun {
			return console.PreviewDeletion(ctx, s, s.Args...)
		}
		if err := console.ConfirmInternal(s, console.Consent{Given: *yes || !isatty.IsTerminal(os.Stdin.Fd()), In: os.Stdin}); err != nil {
			return err
		}
		outcomes, err := console.DeleteTopics(ctx, s, s.Args...)
		return printOutcomes(s, outcomes, err)
	})
}

func undeleteTopicCommand() *cobra.Command {
	return cli.Online(&cobra.Command{
		Use: "undelete TOPIC", Short: "Bring back a deleted topic that is in its grace, or waits for a reassignment", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, s cli.Session) error { return console.Undelete(ctx, s, s.Args[0]) })
}

func purgeTopicCommand() *cobra.Command {
	return cli.Online(&cobra.Command{
		Use: "purge TOPIC", Short: "End a deleted topic's grace now, and remove it for good", Args: cobra.ExactArgs(1),
	}, func(ctx context.Context, s cli.Session) error { return console.Purge(ctx, s, s.Args[0]) })
}

func protectTopicsCommand(on bool, use, short string) *cobra.Command {
	command := &cobra.Command{Use: use, Short: short, Args: cobra.MinimumNArgs(1)}
	patterns := command.Flags().Bool("pattern", false, "the arguments are globs or regular expressions, for present and future topics")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		if *patterns {
			return console.ProtectPatterns(ctx, s, on, s.Args...)
		}
		outcomes, err := console.Protect(ctx, s, on, s.Args...)
		return printOutcomes(s, outcomes, err)
	})
}
