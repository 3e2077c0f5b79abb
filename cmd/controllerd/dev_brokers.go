package main

import (
	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/dev"
)

func devBrokersCommand() *cobra.Command {
	var connection cli.Connection
	var fleet dev.Fleet
	command := &cobra.Command{
		Use:   "brokers",
		Short: "Run simulated brokers against a quorum that runs elsewhere",
		Long: `Run simulated brokers against a quorum that runs elsewhere, waiting for it if need be.

They get replicas like any broker, and store no messages: never add them to a
cluster whose data matters.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			if fleet.Count < 1 || fleet.FirstID < 0 {
				return cli.Usagef("--count must be positive, and --first-id not negative")
			}
			if fleet.Controllers, err = connection.Addresses(); err != nil {
				return err
			}
			if fleet.Dialer, err = connection.Dialer(); err != nil {
				return err
			}
			fleet.Log = hclog.New(&hclog.LoggerOptions{Output: command.ErrOrStderr()})
			return fleet.Run(command.Context())
		},
	}
	connection.AddFlags(command)
	flags := command.Flags()
	_ = flags.MarkHidden("timeout") // brokers keep trying
	flags.IntVar(&fleet.Count, "count", 3, "how many brokers to run")
	flags.Int32Var(&fleet.FirstID, "first-id", 1, "the id of the first broker; the others count up")
	flags.StringVar(&fleet.Listen, "listen", "127.0.0.1:9092", "the `HOST:PORT` of the first broker; the others take the next ports")
	flags.StringVar(&fleet.Advertise, "advertise", "", "the `HOST:PORT` that clients are given for it, if another")
	flags.StringVar(&fleet.Release, "release", dev.OldestRelease,
		"the Kafka `release` to register as; the first broker sets a cluster's feature levels")
	return command
}
