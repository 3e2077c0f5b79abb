package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/settings"
)

func healthCommand() *cobra.Command {
	sources := settings.Sources{Environ: os.Environ()}
	command := &cobra.Command{
		Use:   "health [FILE.properties]",
		Short: "Exit with 0 if the controller on this host is ready, and else with 1",
		Long: `Exit with 0 if the controller on this host is ready, and else with 1.

Give it the settings of 'serve': in a container the environment is enough. It
asks on the controller listener, as the node's peers do, so TLS and a password
on the HTTP port do not matter.`,
		Args: cobra.MaximumNArgs(1),
	}
	addSourceFlags(command, &sources)
	live := command.Flags().Bool("live", false, "ask only that the node answers, whatever the state of its quorum")
	timeout := command.Flags().Duration("timeout", 5*time.Second, "how long to wait for the answer")
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, cancel := context.WithTimeout(command.Context(), *timeout)
		defer cancel()
		sources.File = optional(args)
		if err := checkHealth(ctx, sources, *live); err != nil {
			return cli.WithExit(cli.ExitFailed, errors.New(err.Error())) // Docker reserves the other codes
		}
		fmt.Fprintln(command.OutOrStdout(), "ok")
		return nil
	}
	return command
}

func checkHealth(ctx context.Context, sources settings.Sources, live bool) error {
	cfg, err := settings.Load(sources)
	if err != nil {
		return err
	}
	status, err := node.Probe(ctx, cfg)
	_, refused := errors.AsType[*kerr.Error](err)
	switch {
	case live && (err == nil || refused):
		return nil
	case err == nil && !status.Ready:
		return fmt.Errorf("node %d is not ready: %s", status.NodeID, status.Reason)
	}
	return err
}
