// Controllerd replaces Apache Kafka's KRaft controllers under unmodified brokers.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(cli.Execute(ctx, rootCommand()))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:     "controllerd",
		Short:   "A controller quorum for unmodified Apache Kafka brokers",
		Version: release(),
	}
	root.AddCommand(
		serveCommand(),
		devCommand(),
		statusCommand(), quorumCommand(), brokersCommand(), topicsCommand(), deletionsCommand(), reassignmentsCommand(), straysCommand(),
		historyCommand(), backupCommand(), restoreCommand(), recoverCommand(), migrateCommand(), exportCommand(),
		configCommand(), logCommand(), healthCommand(), versionCommand(),
	)
	return root
}
