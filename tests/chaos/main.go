// Chaos tests controllerd under faults, and ends with a verdict for each of its
// guarantees. docs/testing.md describes it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/controllerd/controllerd/tests/chaos/host"
	"github.com/controllerd/controllerd/tests/chaos/subject"
)

var errViolated = errors.New("a guarantee was violated")

func main() {
	subject.Main()
	host.UsePrivateMounts()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	o, err := parseOptions(args, out)
	switch {
	case err != nil:
		return err
	case o.history != "":
		return judgeAgain(o.history, out)
	case o.level == simulationLevel:
		return simulate(ctx, o, out)
	}
	return runProcesses(ctx, o, out)
}
