package main

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/controllerd/controllerd/tests/simulation"
)

// simulate runs one seed, and later ones until the duration is over.
func simulate(ctx context.Context, o options, out io.Writer) error {
	fmt.Fprintln(out, o.command)
	next, started := simulation.Options{Seed: o.Seed, Steps: o.steps}, time.Now()
	if o.trace {
		next.Trace = out
	}
	var steps, failovers, restores int
	for ; next.Seed == o.Seed || time.Since(started) < o.Duration && ctx.Err() == nil; next.Seed++ {
		report, err := simulation.Run(next)
		if err != nil {
			fmt.Fprintf(out, "FAIL  %v\nReplay it: go run ./tests/chaos -level simulation -seed %d -steps %d -trace\n", err, next.Seed, next.Steps)
			return errViolated
		}
		steps, failovers, restores = steps+report.Steps, failovers+report.Failovers, restores+report.Restores
	}
	fmt.Fprintf(out, "%d steps from %d seeds in %v, with %d failovers and %d restores\n",
		steps, next.Seed-o.Seed, time.Since(started).Round(time.Second), failovers, restores)
	for _, guarantee := range simulation.Guarantees() {
		fmt.Fprintln(out, "ok   ", guarantee)
	}
	return ctx.Err()
}
