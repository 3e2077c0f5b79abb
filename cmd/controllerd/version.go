package main

import (
	"context"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/fsm"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

func versionCommand() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Show this binary's release, and what it supports"}
	return cli.Offline(command, func(_ context.Context, printer *cli.Printer, _ []string) error {
		v := struct {
			Release    string `json:"release"`
			Go         string `json:"go"`
			DataFormat int    `json:"data_format"`
			Oldest     string `json:"min_metadata_version"`
			Newest     string `json:"max_metadata_version"`
		}{release(), runtime.Version(), fsm.Format, kraft.MinLevel.String(), kraft.MaxLevel.String()}
		return printer.Print(v, func(page *cli.Page) {
			page.Row("controllerd", v.Release)
			page.Row("metadata.version", v.Oldest+" to "+v.Newest)
			page.Row("data format", v.DataFormat)
			page.Row("built with", v.Go)
		})
	})
}
