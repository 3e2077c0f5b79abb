package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/settings"
)

func configCommand() *cobra.Command {
	sources := settings.Sources{Environ: os.Environ()}
	check := &cobra.Command{
		Use:   "check [FILE.properties]",
		Short: "Check settings, keys and logins as 'serve' would, and start nothing",
		Args:  cobra.MaximumNArgs(1),
	}
	addSourceFlags(check, &sources)
	return cli.Group("config", "Check a controller's settings", cli.Offline(check, func(_ context.Context, printer *cli.Printer, args []string) error {
		sources.File = optional(args)
		return checkConfig(printer, sources)
	}))
}

// addSourceFlags adds the flags that, beside a file and the environment, give a node its settings.
func addSourceFlags(command *cobra.Command, sources *settings.Sources) {
	flags := command.Flags()
	flags.StringArrayVar(&sources.Overrides, "override", nil, "a setting as `key=value`, which wins over the file and the environment")
	flags.BoolVar(&sources.Standalone, "standalone", false, "found a quorum with this node as its only voter")
	flags.StringVar(&sources.InitialControllers, "initial-controllers", "", "found a quorum of these `voters`, as for kafka-storage format")
}

func checkConfig(printer *cli.Printer, sources settings.Sources) error {
	var warnings []string
	problems := []string{}
	cfg, err := settings.Load(sources)
	if err == nil {
		warnings, err = node.Check(cfg)
	}
	if err != nil {
		problems = strings.Split(err.Error(), "\n")
	}
	result := struct {
		Problems []string `json:"problems"`
		Warnings []string `json:"warnings"`
	}{problems, append([]string{}, warnings...)}
	return errors.Join(err, printer.Print(result, func(page *cli.Page) {
		if err == nil {
			drawSettings(page, cfg)
		}
		for _, warning := range warnings {
			page.Linef("Warning: %s", warning)
		}
	}))
}

func drawSettings(page *cli.Page, cfg *settings.Config) {
	page.Row("Node", cfg.Node.ID)
	page.Row("Directory", cfg.Node.Dir)
	for _, l := range cfg.Listeners {
		page.Row("Listener", fmt.Sprintf("%s (%s) on %s, advertised as %s", l.Name, l.Protocol, l.Bind, l.Advertised))
	}
	for _, voter := range cfg.Quorum.Voters {
		page.Row("First voter", fmt.Sprintf("%d at %s", voter.ID, voter.Address))
	}
	if len(cfg.Quorum.BootstrapServers) > 0 {
		page.Row("Joins through", cli.List(cfg.Quorum.BootstrapServers))
	}
	page.Row("HTTP", cfg.HTTP.Listener)
	page.Linef("The settings are valid.")
}
