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
	"github.com/controllerd/controllerd/internal/node/datadir"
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
	run := func(_ context.Context, printer *cli.Printer, args []string) error {
		sources.File = optional(args)
		return checkConfig(printer, sources)
	}
	return cli.Group("config", "Check a controller's settings", cli.Offline(check, run))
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
		err = errors.Join(err, checkOwner(cfg.Node))
	}
	if err != nil {
		problems = strings.Split(err.Error(), "\n")
	}
	result := struct {
		Problems  []string         `json:"problems"`
		Warnings  []string         `json:"warnings"`
		ClusterID string           `json:"cluster_id,omitempty"`
		Directory string           `json:"directory,omitempty"`
		Settings  []settings.Given `json:"settings,omitempty"`
	}{Problems: problems, Warnings: append([]string{}, warnings...)}
	if cfg != nil {
		result.ClusterID, result.Directory, result.Settings = cfg.Node.ClusterID, cfg.Node.Dir, cfg.Given
	}
	return errors.Join(err, printer.Print(result, func(page *cli.Page) {
		if err == nil {
			drawGiven(page, cfg.Given)
			drawSettings(page, cfg)
		}
		for _, warning := range warnings {
			page.Linef("Warning: %s", warning)
		}
	}))
}

// checkOwner finds a directory that 'serve' would refuse as another's.
func checkOwner(n settings.Node) error {
	cluster, id, err := datadir.Identify(n.Dir)
	if err == nil && (id != n.ID || cluster != "" && cluster != n.ClusterID) {
		return fmt.Errorf("%s belongs to node %d of cluster %q, and the settings are for node %d of %q", n.Dir, id, cluster, n.ID, n.ClusterID)
	}
	return nil
}

func drawGiven(page *cli.Page, settings []settings.Given) {
	page.Row("SETTING", "FROM", "EFFECT", "VALUE")
	for _, s := range settings {
		if s.Hidden {
			s.Value = "(hidden)"
		}
		page.Row(s.Key, strings.Join(append([]string{s.Source}, s.Overrides...), ", over "), s.Effect, s.Value)
	}
	page.Linef("")
}

func drawSettings(page *cli.Page, cfg *settings.Config) {
	page.Row("Node", cfg.Node.ID)
	if cfg.Node.ClusterID != "" {
		page.Row("Cluster id", cfg.Node.ClusterID+", from "+cfg.Origins.ClusterID)
	} else {
		page.Row("Cluster id", "not set: a quorum that has none generates one")
	}
	page.Row("Directory", cfg.Node.Dir+", from "+cfg.Origins.Dir)
	for _, l := range cfg.Listeners {
		page.Row("Listener", fmt.Sprintf("%s (%s) on %s, advertised as %s", l.Name, l.Protocol, l.Bind, l.Advertised))
	}
	for _, voter := range cfg.Quorum.Voters {
		page.Row("First voter", fmt.Sprintf("%d at %s", voter.ID, voter.Address))
	}
	if len(cfg.Quorum.Voters) == 0 {
		page.Row("First voters", "not set: unless its directory names them, the node waits to join a quorum; --standalone founds one")
	}
	if len(cfg.Quorum.BootstrapServers) > 0 {
		page.Row("Joins through", cli.List(cfg.Quorum.BootstrapServers))
	}
	page.Row("HTTP", cfg.HTTP.Listener)
	page.Linef("The settings are valid.")
}
