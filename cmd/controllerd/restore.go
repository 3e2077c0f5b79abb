package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
	"github.com/controllerd/controllerd/internal/node/settings"
)

func restoreCommand() *cobra.Command {
	var from string
	var unchecked bool
	command := &cobra.Command{
		Use: "restore [FILE.properties] --from PATH", Short: "Build a new quorum from a backup or a broker's metadata log",
		Long: `Prepare a stopped node to found a new quorum, after showing what that would lose.

A broker's own metadata log is usually newer than any backup.`,
	}
	command.Flags().StringVar(&from, "from", "", "the `PATH` of a backup, or of a broker's directory that holds __cluster_metadata-0")
	command.Flags().BoolVar(&unchecked, "unchecked", false, "restore a backup without comparing it with any broker")
	return rescueCommand(command, func(ctx context.Context, r console.Rescue) error {
		if from == "" {
			return cli.Usagef("say what to restore with --from")
		}
		r.Unchecked = unchecked
		return r.Restore(ctx, from, release())
	})
}

func recoverCommand() *cobra.Command {
	return rescueCommand(&cobra.Command{
		Use: "recover [FILE.properties]", Short: "Carry a quorum on from one node, when its majority is lost for good",
		Long: `Make a stopped node the only voter of its quorum, after showing what that risks.

Run it on one node only. The others get their votes back when they start with empty directories.`,
	}, func(ctx context.Context, r console.Rescue) error { return r.Recover(ctx) })
}

// rescueCommand completes a command that works on the directory of a stopped node.
func rescueCommand(command *cobra.Command, run func(context.Context, console.Rescue) error) *cobra.Command {
	var r console.Rescue
	var connection cli.Connection
	sources := settings.Sources{Environ: os.Environ()}
	addSourceFlags(command, &sources)
	flags := command.Flags()
	flags.StringSliceVar(&r.Brokers, "bootstrap-server", nil, "`HOST:PORT` of running brokers to compare with")
	flags.StringArrayVar(&r.BrokerDirs, "broker-dir", nil, "a broker's log `DIR` to compare with")
	flags.StringVar(&connection.CommandConfig, "command-config", "", "a `FILE` of Kafka client properties, for --bootstrap-server")
	flags.BoolVar(&r.DryRun, "dry-run", false, "only report")
	flags.BoolVar(&r.Given, "yes", false, "do not ask")
	command.Args = cobra.MaximumNArgs(1)
	return cli.Offline(command, func(ctx context.Context, printer *cli.Printer, args []string) error {
		sources.File = optional(args)
		cfg, err := settings.Load(sources)
		if err != nil {
			return err
		}
		if r.Dialer, err = connection.Dialer(); err != nil {
			return err
		}
		r.Printer, r.In, r.Node = printer, command.InOrStdin(), cfg.Node
		return run(ctx, r)
	})
}
