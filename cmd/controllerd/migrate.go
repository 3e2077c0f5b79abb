package main

import (
	"context"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/settings"
	"github.com/controllerd/controllerd/internal/recovery/preflight"
)

func migrateCommand() *cobra.Command {
	in := preflight.Input{Sources: settings.Sources{Environ: os.Environ()}, CheckStart: node.Check}
	check := &cobra.Command{
		Use:   "check [FILE.properties]",
		Short: "Say what a move from KRaft would run into, while KRaft still serves",
		Long: `Say what a move from KRaft would run into, while KRaft still serves.

Run it on each KRaft controller's host, with that controller's file and variables. It reads the
settings, the keys and the log, asks the quorum, and does the import in memory. It changes nothing.
It exits with 1 if it finds a blocker.`,
		Args: cobra.MaximumNArgs(1),
	}
	addSourceFlags(check, &in.Sources)
	flags := check.Flags()
	flags.StringArrayVar(&in.BrokerFiles, "broker-config", nil, "a broker's properties `FILE` to check too; once for each")
	flags.DurationVar(&in.Timeout, "timeout", 15*time.Second, "how long to wait for the controllers to answer")
	run := func(ctx context.Context, p *cli.Printer, args []string) error {
		if in.Timeout <= 0 {
			return cli.Usagef("--timeout must be above 0")
		}
		in.Sources.File = optional(args)
		report := preflight.Check(ctx, in)
		if ctx.Err() != nil { // the voters' silence was our own doing
			return context.Cause(ctx)
		}
		return console.PrintPreflight(p, report)
	}
	return cli.Group("migrate", "Prepare a move from KRaft", cli.Offline(check, run))
}
