package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func backupCommand() *cobra.Command {
	return cli.Online(&cobra.Command{
		Use: "backup FILE", Short: "Save the metadata of a running quorum",
		Long: `Save the metadata of a running quorum, with every write acknowledged so far.

The file holds credentials, so it is private, and taking it needs ClusterAction on the cluster.`,
		Args: cobra.ExactArgs(1),
	}, console.Backup)
}

func exportCommand() *cobra.Command {
	var consent console.Consent
	var snapshotOnly bool
	command := &cobra.Command{
		Use: "export DIR", Short: "Hand the cluster back to KRaft",
		Long: `Retire the quorum, and write under DIR a metadata directory for each KRaft controller.

Brokers keep running. To come back, run 'controllerd serve --import-kraft' on those directories.`,
		Args: cobra.ExactArgs(1),
	}
	command.Flags().BoolVar(&consent.Given, "yes", false, "do not ask")
	command.Flags().BoolVar(&snapshotOnly, "snapshot-only", false,
		"only write a snapshot for Kafka's tools to read, and leave the quorum running")
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		if snapshotOnly {
			return console.ExportSnapshot(ctx, s)
		}
		consent.In = command.InOrStdin()
		return console.Export(ctx, s, consent)
	})
}
