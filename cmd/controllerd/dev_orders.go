package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/dev"
)

func devOrderCommands() []*cobra.Command {
	return []*cobra.Command{
		devOrderCommand("", &cobra.Command{Use: "list", Short: "List the controllers and brokers of a running dev"}),
		devOrderCommand(dev.ActionStop, &cobra.Command{Use: "stop ID|leader...", Short: "Stop controllers or brokers of a running dev, cleanly"}),
		devOrderCommand(dev.ActionKill, &cobra.Command{Use: "kill ID|leader...", Short: "Stop them without warning, as a crash would"}),
		devOrderCommand(dev.ActionStart, &cobra.Command{Use: "start ID...", Short: "Start them again, with their data"}),
	}
}

func devOrderCommand(action dev.Action, command *cobra.Command) *cobra.Command {
	port := command.Flags().String("port", cmp.Or(os.Getenv("CONTROLLERD_DEV_PORT"), strconv.Itoa(dev.DefaultPort)),
		"the `PORT` that dev was given; or set CONTROLLERD_DEV_PORT")
	if action != "" {
		command.Args, command.ValidArgsFunction = cobra.MinimumNArgs(1), cobra.NoFileCompletions
	}
	return cli.Offline(command, func(ctx context.Context, printer *cli.Printer, targets []string) error {
		first, err := strconv.ParseUint(*port, 10, 16)
		if err != nil {
			return cli.Usagef("--port: %q is not a port", *port)
		}
		members, err := dev.Ports(first).Send(ctx, dev.Order{Action: action, Targets: targets})
		if errors.Is(err, syscall.ECONNREFUSED) {
			return cli.WithExit(cli.ExitUnavailable, fmt.Errorf("no dev is running at port %d: start one with 'controllerd dev'", first))
		}
		if members == nil {
			return err
		}
		return errors.Join(err, printer.Print(members, func(page *cli.Page) {
			if action == "" {
				dev.DrawMembers(page, members)
				return
			}
			for _, m := range members {
				page.Linef("%s", orderDone(action, m))
			}
		}))
	})
}

func orderDone(action dev.Action, m dev.Member) string {
	done := map[dev.Action]string{dev.ActionStart: "Started", dev.ActionStop: "Stopped", dev.ActionKill: "Killed"}
	return fmt.Sprintf("%s %s %d.", done[action], m.Kind, m.ID)
}
