package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func deletionsCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "deletions [TOPIC]",
		Short: "Show how far topic deletion has come, and what blocks it",
		Args:  cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}
	flags := command.Flags()
	watch := flags.Bool("watch", false, "print progress and an estimate, until interrupted")
	wait := flags.Bool("wait", false, "print progress, and exit once every broker has given the replicas up; fail if files may be left")
	history := flags.Bool("history", false, "list the latest completed deletions, and who asked for them")
	forget := flags.Int32("forget-broker", -1, "record that the broker with this `ID` has no files left of any deleted topic")
	command.MarkFlagsMutuallyExclusive("history", "watch", "forget-broker")
	command.MarkFlagsMutuallyExclusive("history", "wait", "forget-broker")
	return onlineWithMaxWait(command, func(ctx context.Context, s cli.Session) error {
		switch topic := optional(s.Args); {
		case flags.Changed("forget-broker") && topic != "":
			return cli.Usagef("--forget-broker is for all topics, and takes no name")
		case flags.Changed("forget-broker"):
			return console.ForgetBroker(ctx, s, *forget)
		case *history:
			return console.DeletionHistory(ctx, s, topic)
		case *watch || *wait:
			return console.WatchDeletions(ctx, s, topic, *wait)
		default:
			return console.Deletions(ctx, s, topic)
		}
	})
}

// onlineWithMaxWait is cli.Online for a command that can wait: it also gets --max-wait.
func onlineWithMaxWait(command *cobra.Command, run func(context.Context, cli.Session) error) *cobra.Command {
	maxWait := command.Flags().Duration("max-wait", 0, "give up waiting after this long")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		if *maxWait > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, *maxWait, cli.WithExit(cli.ExitUnavailable, fmt.Errorf("gave up after %v", *maxWait)))
			defer cancel()
		}
		return run(ctx, s)
	})
}

// optional returns a command's only argument, or "" if it was left out.
func optional(args []string) string {
	if len(args) == 0 {
		return ""
	}
	return args[0]
}
