package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/dev"
	"github.com/controllerd/controllerd/internal/dev/demo"
)

func devCommand() *cobra.Command {
	var options dev.Options
	var tour bool
	var pace time.Duration
	command := &cobra.Command{
		Use:   "dev",
		Short: "Run a throwaway cluster on this machine",
		Long: `Run three controllers and three simulated brokers on loopback, with no Java and
no Docker. Simulated brokers speak the real controller protocol and serve admin
tools, but store no messages. Ctrl-C stops the cluster and removes its data.`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if options.Brokers < 0 || options.Brokers > dev.MaxBrokers {
				return cli.Usagef("--brokers must be from 0 to %d", dev.MaxBrokers)
			}
			if !tour {
				return runDev(command, options, nil)
			}
			return runDev(command, demo.Prepare(options), func(ctx context.Context, cluster *dev.Cluster) error {
				return demo.Run(ctx, cluster, command.OutOrStdout(), pace)
			})
		},
	}
	flags := command.Flags()
	flags.BoolVar(&tour, "demo", false, "spend a minute showing what controllerd does, and then stay up")
	flags.DurationVar(&pace, "pace", 4*time.Second, "how long the demo pauses for reading")
	flags.IntVar(&options.Port, "port", dev.DefaultPort, "the first of the cluster's 30 ports, or 0 for free ones")
	flags.IntVar(&options.Brokers, "brokers", 3, "how many brokers to start")
	flags.StringVar(&options.Kafka, "kafka", "", "run stock brokers from the Kafka distribution in `DIR`")
	flags.StringVar(&options.Release, "release", dev.OldestRelease,
		"the Kafka `release` that simulated brokers register as, which sets the feature levels")
	flags.StringArrayVar(&options.Overrides, "override", nil, "a setting of the controllers, as `key=value`")
	command.MarkFlagsMutuallyExclusive("kafka", "release")
	command.MarkFlagsMutuallyExclusive("demo", "kafka")
	command.MarkFlagsMutuallyExclusive("demo", "brokers")
	command.AddCommand(devBrokersCommand())
	command.AddCommand(devOrderCommands()...)
	return command
}

// runDev keeps a cluster up until it is interrupted. first, if not nil, gets it before the user does.
func runDev(command *cobra.Command, options dev.Options, first func(context.Context, *dev.Cluster) error) (err error) {
	// A closed terminal or pipe cleans up too.
	ctx, stop := signal.NotifyContext(command.Context(), syscall.SIGHUP)
	defer stop()
	signal.Ignore(syscall.SIGPIPE)
	if options.Executable, err = os.Executable(); err != nil {
		return err
	}
	out := command.OutOrStdout()
	if options.Kafka != "" {
		fmt.Fprintln(out, "Starting Kafka's brokers takes a little while...")
	}
	cluster, err := dev.Start(ctx, options)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	defer func() { err = errors.Join(err, cluster.Close()) }()
	fmt.Fprint(out, cli.Draw(cluster.Introduce))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		cluster.Serve(ctx, func(action dev.Action, m dev.Member) { fmt.Fprintln(out, orderDone(action, m)) })
		return nil
	})
	group.Go(func() error {
		if first != nil {
			if err := first(ctx, cluster); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
		_, err := fmt.Fprint(out, cli.Draw(cluster.Guide))
		return err
	})
	return group.Wait()
}
