package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func brokersCommand() *cobra.Command {
	command := cli.Online(&cobra.Command{
		Use: "brokers", Short: "List the brokers and how well each keeps up, and stop, drain or rebalance them",
	}, console.Brokers)
	command.AddCommand(safeToStopBrokersCommand(), drainCommand(), undrainCommand(), rebalanceCommand())
	return command
}

func safeToStopBrokersCommand() *cobra.Command {
	var ids []int32
	command := aboutBrokers(&ids, &cobra.Command{
		Use: "safe-to-stop ID...", Short: "Exit with 0 unless stopping brokers would take a partition offline or below its minimum ISR",
	})
	wait := command.Flags().Bool("wait", false, "wait until it is safe")
	return onlineWithMaxWait(command, func(ctx context.Context, s cli.Session) error { return console.BrokersSafeToStop(ctx, s, ids, *wait) })
}

func drainCommand() *cobra.Command {
	planning := new(console.Planning)
	command := aboutBrokers(&planning.Drain, &cobra.Command{
		Use: "drain ID...", Short: "Move every replica off brokers, and give them no new ones",
		Long: `Move every replica off brokers, and give them no new ones.

It shows its plan and asks. The controller then carries the plan out, which
'controllerd reassignments' follows. The brokers may be down, or unregistered.`,
	})
	command.Flags().BoolVar(&planning.AllowFewerRacks, "allow-fewer-racks", false, "go on even if that leaves a partition in fewer racks")
	return planCommand(planning, command)
}

func undrainCommand() *cobra.Command {
	var ids []int32
	command := aboutBrokers(&ids, &cobra.Command{Use: "undrain ID...", Short: "Let drained brokers get new replicas again"})
	return cli.Online(command, func(ctx context.Context, s cli.Session) error { return console.Undrain(ctx, s, ids) })
}

func rebalanceCommand() *cobra.Command {
	return planCommand(new(console.Planning), &cobra.Command{
		Use: "rebalance", Short: "Even out the replicas and leaders of the brokers",
		Long: `Even out the replicas and leaders of the brokers. It counts them, and knows nothing of their size or traffic.

It shows its plan and asks. The controller then carries the plan out, which
'controllerd reassignments' follows.`,
	})
}

// planCommand completes a command that proposes a plan.
func planCommand(planning *console.Planning, command *cobra.Command) *cobra.Command {
	planning.Pace = adminapi.Pace{MaxMoves: 20, Throttle: 100 << 20}
	addPaceFlags(command, &planning.Pace)
	flags := command.Flags()
	flags.BoolVar(&planning.Given, "yes", false, "do not ask")
	flags.BoolVar(&planning.DryRun, "dry-run", false, "only show the plan")
	flags.BoolVar(&planning.Wait, "wait", false, "print progress, and exit once the plan has been carried out")
	command.MarkFlagsMutuallyExclusive("dry-run", "wait")
	return onlineWithMaxWait(command, func(ctx context.Context, s cli.Session) error {
		planning.In = command.InOrStdin()
		return planning.Run(ctx, s)
	})
}

// aboutBrokers completes a command whose arguments are broker ids.
func aboutBrokers(ids *[]int32, command *cobra.Command) *cobra.Command {
	command.Args, command.ValidArgsFunction = cobra.MinimumNArgs(1), cobra.NoFileCompletions
	command.PreRunE = func(_ *cobra.Command, args []string) error {
		for _, arg := range args {
			id, err := strconv.ParseUint(arg, 10, 31)
			if err != nil {
				return fmt.Errorf("%q is not a broker id", arg)
			}
			*ids = append(*ids, int32(id))
		}
		return nil
	}
	return command
}
