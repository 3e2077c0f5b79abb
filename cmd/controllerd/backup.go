package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func backupCommand() *cobra.Command {
	var keep int
	command := &cobra.Command{
		Use: "backup FILE", Short: "Save the metadata of a running quorum",
		Long: `Save the metadata of a running quorum, with every write acknowledged so far.

FILE may be - for the standard output. With --keep it is a directory.
The file holds credentials, so it is private, and taking it needs ClusterAction on the cluster.`,
		Args: cobra.ExactArgs(1),
	}
	command.Flags().IntVar(&keep, "keep", 0, "add a dated file to a directory, and keep only this cluster's newest `N` there")
	command.AddCommand(verifyBackupCommand())
	return cli.Online(command, func(ctx context.Context, s cli.Session) error {
		if command.Flags().Changed("keep") {
			return console.BackupSeries(ctx, s, keep)
		}
		return console.Backup(ctx, s)
	})
}

func verifyBackupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "verify FILE...", Short: "Check that backups are intact, and that this release can load them",
		Long: `Check each backup's checksum, and load its records as a restore would. It needs no quorum.

FILE may be - for the standard input. The exit code is 1 if any backup is bad.`,
		Args: cobra.MinimumNArgs(1),
	}
	return cli.Offline(command, func(_ context.Context, printer *cli.Printer, files []string) error {
		return console.VerifyBackups(printer, command.InOrStdin(), files)
	})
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
