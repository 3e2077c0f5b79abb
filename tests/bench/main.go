// Bench measures controllerd beside real KRaft: on one machine, in one run,
// through the same client code. It prints a Markdown table.
//
// Each system runs as three processes, with fsync on and its settings at their
// defaults. Simulated brokers fetch and checksum the whole log and send
// heartbeats, and requests go straight to the leader. KRaft gets the JVM flags
// of its start script and logs at INFO, as shipped. It runs once with its
// default linger and once with none, and each row shows the better.
//
// Timed workloads are warmed up first. Memory at the small size is not, since
// that would only grow the JVM. A write counts when its reply arrives.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/controllerd/controllerd/tests/harness"
)

func main() {
	log.SetFlags(log.Ltime)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// run goes on after a failed workload, and prints what it has when interrupted.
func run(ctx context.Context, args []string) error {
	opts, err := parseOptions(args)
	if err != nil {
		return err
	}
	if _, err := harness.Binary(); err != nil { // built now, so that no cluster waits for it
		return err
	}
	results := newReport(args)
	results.Base = opts.base
	var failures error
	for _, w := range opts.workloads {
		for _, system := range opts.systems {
			if ctx.Err() != nil {
				break
			}
			log.Printf("%s on %s", w.name, system)
			if err := w.run(ctx, &trial{options: opts, system: system, report: results}); err != nil {
				log.Print(err)
				failures = errors.Join(failures, fmt.Errorf("%s failed on %s", w.name, system))
				results.Failures = append(results.Failures, fmt.Sprintf("%s on %s: %v", w.name, system, err))
			}
		}
	}
	fmt.Print(results.markdown())
	failures = errors.Join(failures, results.regressions())
	if opts.jsonPath != "" {
		failures = errors.Join(failures, results.save(opts.jsonPath))
	}
	if opts.chartPath != "" {
		failures = errors.Join(failures, os.WriteFile(opts.chartPath, []byte(results.chart()), 0o600))
	}
	return failures
}

// trial is one workload on one system.
type trial struct {
	*options
	system system
	report *report
}

func (t *trial) record(m metric, value float64) {
	log.Printf("  %s: %s %s", m.Name, number(value), m.Unit)
	if t.tls || t.between > 0 || t.base != "" {
		m.Goal = 0
	}
	t.report.add(m, t.system, value)
}
