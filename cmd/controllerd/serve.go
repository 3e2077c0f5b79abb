package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/node"
	"github.com/controllerd/controllerd/internal/node/logging"
	"github.com/controllerd/controllerd/internal/node/settings"
)

func serveCommand() *cobra.Command {
	sources := settings.Sources{Environ: os.Environ()}
	options := node.Options{Release: release()}
	command := &cobra.Command{
		Use:   "serve [FILE.properties]",
		Short: "Run one controller",
		Long: `Run one controller, from a Kafka controller.properties file as it is.

The file is optional: KAFKA_* and CLUSTER_ID variables work as in Kafka's image.
There is no format step. SIGTERM hands the leadership over before stopping.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 {
				sources.File = args[0]
			}
			return serve(command, sources, options)
		},
	}
	addSourceFlags(command, &sources)
	flags := command.Flags()
	flags.StringArrayVar(&options.AddScram, "add-scram", nil,
		"a first `user` of a new cluster, such as SCRAM-SHA-512=[name=alice,password=secret]")
	flags.BoolVar(&options.ImportKRaft, "import-kraft", false,
		"take over the cluster whose stopped KRaft controller used this directory; harmless on later starts")
	return command
}

func serve(command *cobra.Command, sources settings.Sources, options node.Options) error {
	cfg, err := settings.Load(sources)
	if err != nil {
		return err
	}
	options.Loggers = logging.New(command.ErrOrStderr(), cfg.Log.Level, cfg.Log.JSON)
	defer outliveHangUps(options.Loggers.Named("node"))()
	go paceCollector(command.Context())
	return node.Run(command.Context(), cfg, options)
}

// outliveHangUps keeps the process running when its terminal or the reader of its log has
// gone. Either would end it with no hand-over, in a way that systemd takes for clean.
func outliveHangUps(log hclog.Logger) (stop func()) {
	signal.Ignore(syscall.SIGPIPE)
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	go func() {
		for range hangUps {
			log.Info("ignored SIGHUP; a changed settings file takes a restart")
		}
	}()
	return func() {
		signal.Stop(hangUps)
		close(hangUps)
	}
}
