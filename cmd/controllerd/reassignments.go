package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func reassignmentsCommand() *cobra.Command {
	command := &cobra.Command{Use: "reassignments", Short: "Show the partitions that are moving, and how far a drain or rebalance has come"}
	wait := command.Flags().Bool("wait", false, "print progress, and exit once the latest drain or rebalance has ended")
	command.AddCommand(paceCommand(), cli.Online(&cobra.Command{
		Use: "cancel", Short: "Stop the drain or rebalance that is running; what has moved stays where it is",
	}, console.CancelPlan))
	return onlineWithMaxWait(command, func(ctx context.Context, s cli.Session) error {
		if *wait {
			return console.AwaitPlan(ctx, s)
		}
		return console.Reassignments(ctx, s)
	})
}

func paceCommand() *cobra.Command {
	var pace adminapi.Pace
	command := &cobra.Command{Use: "pace", Short: "Speed up or slow down the drain or rebalance that is running"}
	addPaceFlags(command, &pace)
	command.MarkFlagsOneRequired("max-moves", "throttle")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		var change adminapi.PaceChange
		if command.Flags().Changed("max-moves") {
			change.MaxMoves = &pace.MaxMoves
		}
		if command.Flags().Changed("throttle") {
			change.Throttle = &pace.Throttle
		}
		return console.PacePlan(ctx, s, change)
	})
}

func addPaceFlags(command *cobra.Command, pace *adminapi.Pace) {
	flags := command.Flags()
	flags.IntVar(&pace.MaxMoves, "max-moves", pace.MaxMoves, "how many partitions are copied at a time")
	flags.Var((*cli.Bytes)(&pace.Throttle), "throttle", "what each broker may send for them in a second, and receive, or 0 for no limit")
}
