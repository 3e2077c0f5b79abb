package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/node/datadir"
	"github.com/controllerd/controllerd/internal/recovery/logdump"
)

func logCommand() *cobra.Command {
	dump := &cobra.Command{
		Use:   "dump DIR",
		Short: "Print the snapshot and the Raft log in a stopped node's data directory",
		Long: `Print the snapshot and the Raft log in a stopped node's data directory, a record
a line. Passwords and SCRAM keys are hidden. The last entries may be uncommitted.`,
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
	}
	from := dump.Flags().Uint64("from", 0, "leave out what lies before this Raft `index`")
	return cli.Group("log", "Look into a node's Raft data",
		cli.Offline(dump, func(ctx context.Context, printer *cli.Printer, args []string) error {
			out := bufio.NewWriter(printer.Out)
			printer.Out = out
			err := logdump.Dump(datadir.RaftDirOf(args[0]), *from, func(line logdump.Line) error {
				return cmp.Or(context.Cause(ctx), printer.Print(line, func(page *cli.Page) { drawLogLine(page, line) }))
			})
			return errors.Join(err, out.Flush())
		}))
}

func drawLogLine(page *cli.Page, line logdump.Line) {
	when := "-"
	if line.Snapshot {
		when = "snapshot"
	} else if !line.Time.IsZero() {
		when = line.Time.Format("2006-01-02T15:04:05.000Z")
	}
	record, err := json.Marshal(line.Record)
	if err != nil {
		record = []byte(err.Error())
	} else if line.Record == nil {
		record = nil
	}
	page.Linef("%7d  term %-3d  %-24s  %s %s", line.Index, line.Term, when, line.Type, record)
}
