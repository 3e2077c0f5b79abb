package main

import (
	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/cli/console"
)

func statusCommand() *cobra.Command {
	return cli.Online(&cobra.Command{Use: "status", Short: "Sum up the quorum, brokers, topics and deletions"}, console.Status)
}
