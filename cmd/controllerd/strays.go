package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func straysCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "strays LOG_DIR...", Short: "On a broker's host, list the logs that it has set aside, and remove those of deleted topics",
		Long: `List the -stray directories in a broker's log.dirs, with their sizes, and ask the quorum which are of
topics that it has deleted. Only those are ever removed. The broker may be running.`,
		Args: cobra.MinimumNArgs(1),
	}
	remove := command.Flags().Bool("remove", false, "remove those of deleted topics")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error { return console.Strays(ctx, s, *remove) })
}
