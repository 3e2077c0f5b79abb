package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/controllerd/controllerd/tests/chaos/experiment"
	"github.com/controllerd/controllerd/tests/harness"
)

const (
	simulationLevel = "simulation"
	processesLevel  = "processes"
	kafkaLevel      = "kafka"
)

type options struct {
	experiment.Options
	level, history string
	steps          int
	trace          bool
	command        string // that chooses this run again
}

func parseOptions(args []string, out io.Writer) (o options, err error) {
	flags := flag.NewFlagSet("chaos", flag.ContinueOnError)
	flags.SetOutput(out)
	flags.StringVar(&o.level, "level", processesLevel, "simulation, processes or kafka")
	flags.Uint64Var(&o.Seed, "seed", 0, "chooses the faults and the load (default random)")
	flags.DurationVar(&o.Duration, "duration", 0, "end after this long")
	flags.IntVar(&o.Count, "count", 0, "end after this many faults; with no -duration either, each kind strikes once")
	flags.IntVar(&o.Nodes, "nodes", 3, "3 or 5")
	flags.Func("faults", "the `kinds` of fault, separated by commas (default all)", listInto(&o.Kinds))
	flags.Func("except", "the `kinds` of fault to leave out", listInto(&o.Except))
	flags.BoolVar(&o.Secure, "secure", false, "use TLS, SASL and ACLs")
	flags.BoolVar(&o.ShippedTimers, "shipped-timers", false, "leave every timer of the quorum and the brokers at its default")
	flags.IntVar(&o.Released, "released", 0, "start so many `nodes` on the first release, which is built from git history")
	flags.IntVar(&o.Partitions, "partitions", 0, "give the cluster so many more partitions, of three replicas")
	flags.BoolVar(&o.Soak, "soak", false, "no faults, but churn for -duration, and check that resources level off")
	flags.StringVar(&o.Kafka, "kafka", harness.LatestKafka, "the brokers' release at the kafka level")
	flags.StringVar(&o.Dir, "out", ".cache/chaos", "each run gets a directory in this one")
	flags.IntVar(&o.steps, "steps", 20_000, "for each seed of the simulation, which goes on to later seeds for -duration")
	flags.BoolVar(&o.trace, "trace", false, "print each event of the simulation")
	flags.StringVar(&o.history, "judge", "", "run nothing, and judge the history in this `file` again")
	flags.Usage = func() {
		fmt.Fprintln(out, "Usage: go run ./tests/chaos [flags]")
		flags.PrintDefaults()
		fmt.Fprint(out, "Kinds of fault:\n", experiment.DescribeKinds())
	}
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("%q is not a flag", flags.Arg(0))
	}
	if o.Seed == 0 {
		o.Seed = 1 + rand.Uint64N(1_000_000)
		args = append(slices.Clip(args), "-seed", fmt.Sprint(o.Seed))
	}
	if o.level != kafkaLevel {
		o.Kafka = ""
	}
	o.command, o.Progress = "go run ./tests/chaos "+strings.Join(args, " "), out
	return o, o.check()
}

func listInto(items *[]string) func(string) error {
	return func(list string) error {
		*items = strings.Fields(strings.ReplaceAll(list, ",", " "))
		return nil
	}
}

func (o options) check() error {
	choosesFaults := o.Count > 0 || len(o.Kinds)+len(o.Except) > 0
	choosesNodes := o.Secure || o.ShippedTimers || o.Released > 0 || o.Partitions > 0
	switch {
	case !slices.Contains([]string{simulationLevel, processesLevel, kafkaLevel}, o.level):
		return fmt.Errorf("-level is %q: want simulation, processes or kafka", o.level)
	case o.Nodes != 3 && o.Nodes != 5:
		return fmt.Errorf("-nodes is %d: want 3 or 5", o.Nodes)
	case o.Count < 0 || o.Duration < 0 || o.steps < 1:
		return errors.New("-count, -duration and -steps must be above zero")
	case o.Released < 0 || o.Released > o.Nodes:
		return fmt.Errorf("-released is %d: want 0 to %d", o.Released, o.Nodes)
	case o.Partitions < 0 || o.Partitions > 0 && o.level == kafkaLevel:
		return errors.New("-partitions must be above zero, and needs simulated brokers")
	case o.level == simulationLevel && (choosesFaults || choosesNodes || o.Soak):
		return errors.New("the simulation chooses its own faults: it takes -seed, -steps, -duration and -trace")
	case o.Soak && (o.Duration == 0 || choosesFaults):
		return errors.New("-soak needs -duration, and has no faults")
	}
	return nil
}
