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

func quorumCommand() *cobra.Command {
	command := cli.Online(&cobra.Command{
		Use: "quorum", Short: "Show the controllers with their release and lag, and change who votes or leads",
	}, console.Quorum)
	command.AddCommand(
		aboutNode(console.AddVoter, &cobra.Command{
			Use: "add NODE", Short: "Give a vote to a running node, once it has caught up", Args: cobra.ExactArgs(1),
			Long: `Give a vote to a running node, once it has caught up.

Start the node first, with an empty directory and controller.quorum.bootstrap.servers.`,
		}),
		aboutNode(console.RemoveVoter, &cobra.Command{
			Use: "remove NODE", Short: "Take a node's vote away, unless that would lose the majority", Args: cobra.ExactArgs(1),
		}),
		aboutNode(console.TransferLeadership, &cobra.Command{
			Use: "transfer [NODE]", Short: "Move the leadership to a voter, by default the one furthest ahead", Args: cobra.MaximumNArgs(1),
		}),
		aboutNode(console.SafeToStop, &cobra.Command{
			Use: "safe-to-stop NODE", Short: "Exit with 0 if the quorum would go on without a node", Args: cobra.ExactArgs(1),
		}),
		cli.Online(&cobra.Command{
			Use: "finalize", Short: "Raise the quorum's format after an upgrade; there is no way back from this",
			Long: `Raise the quorum's format after an upgrade; there is no way back from this.

Until then, upgraded nodes store exactly what the earlier release would, so any of
them can be rolled back. Every node must be up and run this release. Take a backup
first: the earlier release can restore only one that was taken before.`,
		}, console.Finalize),
	)
	return command
}

// aboutNode completes a command whose argument is a node id.
func aboutNode(run func(context.Context, cli.Session, int32) error, command *cobra.Command) *cobra.Command {
	id := adminapi.AnyNode
	command.ValidArgsFunction = cobra.NoFileCompletions
	command.PreRunE = func(_ *cobra.Command, args []string) error {
		for _, arg := range args {
			parsed, err := strconv.ParseUint(arg, 10, 31)
			if err != nil {
				return fmt.Errorf("%q is not a node id", arg)
			}
			id = int32(parsed)
		}
		return nil
	}
	return cli.Online(command, func(ctx context.Context, s cli.Session) error { return run(ctx, s, id) })
}
