package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/controllerd/controllerd/tests/harness"
)

type system string

const (
	controllerd   system = "controllerd"
	base          system = "base" // controllerd as of -base
	kraftDefault  system = "kraft"
	kraftNoLinger system = "kraft-linger0"
)

func (s system) isKRaft() bool { return s == kraftDefault || s == kraftNoLinger }

type workload struct {
	name  string
	peer  bool // its figures have a ratio as their goal
	about string
	run   func(context.Context, *trial) error
}

var workloads = []workload{
	{"kill", true, "failover after SIGKILL", killLeader},
	{"freeze", true, "failover after SIGSTOP", freezeLeader},
	{"stop", true, "failover after SIGTERM", stopLeader},
	{"small", true, "memory and restart at 1,000 partitions", smallCluster},
	{"isr", true, "ISR changes a second", isrChanges},
	{"churn", true, "creates and deletes from 64 clients, and from one", churn},
	{"topics", true, "create and memory at -topics of one partition", smallTopics},
	{"large", true, "create, memory, shutdown, failover, restart and delete at -partitions", largeCluster},
	{"configs", false, "the same as topics, with three configs on each", configuredTopics},
	{"scale", false, "the cost of small requests by -sizes, -shapes and -brokers", scale},
	{"starve", false, "small requests during large work at -partitions", starve},
	{"busy", false, "false failovers with every core saturated, for -soak", busyMachine},
	{"distant", false, "false failovers with -delay between nodes, for -soak", distantNodes},
	{"crash", false, "a stock broker killed, until the next acks=all write by a Go and a Java client", crashBroker},
	{"stock", false, "topic creation and failover as seen through a stock broker", throughStockBroker},
}

type options struct {
	workloads []workload
	systems   []system

	repeats, largeRepeats, partitions, topics int
	sizes, shapes, brokerCounts               counts

	warmup, duration, settle, heartbeat, soak, delay, between time.Duration

	tls  bool
	base string

	properties                                      harness.Properties
	dir, jsonPath, chartPath, profileDir, kraftHeap string
}

func parseOptions(args []string) (*options, error) {
	o := &options{
		sizes:        counts{10_000, 100_000, 1_000_000, 2_000_000},
		shapes:       counts{5000, 1},
		brokerCounts: counts{3, 20, 200},
		properties:   harness.Properties{},
	}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	names := flags.String("workloads", "peer", workloadHelp())
	systems := flags.String("systems", "controllerd,kraft,kraft-linger0", "what to measure")
	o.declare(flags)
	_ = flags.Parse(args) // exits on an error
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q: choose workloads with -workloads", flags.Arg(0))
	}
	if min(o.repeats, o.largeRepeats, o.partitions, o.topics) < 1 || min(o.duration, o.heartbeat, o.soak) <= 0 {
		return nil, errors.New("repeats, sizes and durations must be positive")
	}
	if o.profileDir != "" {
		o.properties["http.pprof.enable"] = "true"
	}
	if o.base != "" {
		o.systems = []system{controllerd, base}
		return o, o.chooseWorkloads(*names)
	}
	return o, errors.Join(o.chooseWorkloads(*names), o.chooseSystems(*systems))
}

func (o *options) declare(flags *flag.FlagSet) {
	flags.IntVar(&o.repeats, "repeats", 5, "samples of each figure")
	flags.IntVar(&o.largeRepeats, "large-repeats", 3, "samples in topics, configs, large and starve, each on a new cluster")
	flags.IntVar(&o.partitions, "partitions", 1_000_000, "the size in large and starve; the goals hold at the default")
	flags.IntVar(&o.topics, "topics", goalTopics, "the size in topics and configs; the goals hold at the default")
	flags.Var(&o.sizes, "sizes", "partitions in scale")
	flags.Var(&o.shapes, "shapes", "partitions per topic in scale, up to 9,999")
	flags.Var(&o.brokerCounts, "brokers", "broker counts in scale, from 3, at the first size and shape")
	flags.DurationVar(&o.warmup, "warmup", 2*time.Minute, "load before a rate is timed, on every system; other figures get at most 20s")
	flags.DurationVar(&o.duration, "duration", 3*time.Second, "the length of one sample of a rate or latency, and of a profile")
	flags.DurationVar(&o.settle, "settle", time.Minute, "the longest wait for nodes to go idle between steps")
	flags.DurationVar(&o.heartbeat, "heartbeat", 200*time.Millisecond, "brokers' interval; Kafka's 2s would hide a fast controlled shutdown")
	flags.DurationVar(&o.soak, "soak", 10*time.Minute, "the length of busy and distant")
	flags.DurationVar(&o.delay, "delay", 50*time.Millisecond, "one way between nodes in distant")
	flags.DurationVar(&o.between, "between", 0, "one way between nodes in every other workload; the goals hold without")
	flags.BoolVar(&o.tls, "tls", false, "use TLS on the controller listener, with simulated brokers; the goals hold without")
	flags.StringVar(&o.base, "base", "", "a git revision of controllerd to measure in place of KRaft; fail if the checkout is far worse")
	flags.StringVar(&o.kraftHeap, "kraft-heap", "", "such as 6G (default 4G per million partitions, at least 1G)")
	flags.StringVar(&o.dir, "dir", "", "where nodes keep their data; it should be a real disk (default the temporary directory)")
	flags.StringVar(&o.jsonPath, "json", "", "a file for every sample")
	flags.StringVar(&o.chartPath, "chart", "", "a file for an SVG chart of the ratios and their goals")
	flags.StringVar(&o.profileDir, "profiles", "", "a directory for profiles of controllerd's leader, which slow it a little")
	flags.Func("set", "a `key=value` for controllerd, to try a setting; may repeat", func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("want key=value")
		}
		o.properties[key] = value
		return nil
	})
}

func workloadHelp() string {
	help := "a list of these, or peer (kill to large), or all:\n"
	for _, w := range workloads {
		help += fmt.Sprintf("  %-8s %s\n", w.name, w.about)
	}
	return help
}

func (o *options) chooseWorkloads(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		before := len(o.workloads)
		for _, w := range workloads {
			if name == w.name || name == "all" || name == "peer" && w.peer {
				o.workloads = append(o.workloads, w)
			}
		}
		if len(o.workloads) == before {
			return fmt.Errorf("no workload is called %q: -help lists them", name)
		}
	}
	return nil
}

func (o *options) chooseSystems(list string) error {
	known := []system{controllerd, kraftDefault, kraftNoLinger}
	for name := range strings.SplitSeq(list, ",") {
		if !slices.Contains(known, system(name)) {
			return fmt.Errorf("no system is called %q: want one of %v", name, known)
		}
		o.systems = append(o.systems, system(name))
	}
	return nil
}

// counts is a flag that holds a list of positive numbers.
type counts []int

func (c *counts) String() string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint([]int(*c)), "[]"), " ", ",")
}

func (c *counts) Set(list string) error {
	*c = nil
	for text := range strings.SplitSeq(list, ",") {
		n, err := strconv.Atoi(text)
		if err != nil || n < 1 {
			return fmt.Errorf("%q is not a positive number", text)
		}
		*c = append(*c, n)
	}
	return nil
}
