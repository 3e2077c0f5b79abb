package simulation

import (
	"flag"
	"io"
	"os"
	"testing"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed")
	seeds     = flag.Uint64("seeds", 24, "how many seeds to run")
	steps     = flag.Int("steps", 5000, "steps for each seed")
	trace     = flag.Bool("events", false, "print every event and record")
)

func TestSeeds(t *testing.T) {
	t.Parallel()
	var out io.Writer
	if *trace {
		out = os.Stdout
	}
	reached := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		r, err := Run(Options{Seed: seed, Steps: *steps, Trace: out})
		if err != nil {
			t.Errorf("%v\nreplay: go test ./tests/simulation -run TestSeeds -seed %d -seeds 1 -steps %d -events", err, seed, *steps)
		}
		for name, n := range map[string]int{
			"steps": r.Steps, "failovers": r.Failovers, "restores": r.Restores, "crashes": r.Crashes,
			"deletions": r.Deletions, "messages": r.Messages, "holds": r.Holds, "broker snapshots": r.BrokerSnapshots,
			"undeleted topics": r.Undeleted, "drains": r.Drains, "rebalances": r.Rebalances,
			"faulty rules": r.Faults, "closed topics": r.Closed, "reopened topics": r.Reopened, "deletions for inactivity": r.Swept,
		} {
			reached[name] += n
		}
	}
	t.Log(reached)
	for name, n := range reached {
		if n == 0 && *seeds >= 10 {
			t.Errorf("the runs had no %s", name)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		first, _ := Run(Options{Seed: seed, Steps: 3000})
		again, _ := Run(Options{Seed: seed, Steps: 3000, Trace: io.Discard})
		other, _ := Run(Options{Seed: seed + 100, Steps: 3000})
		if first != again || first.Digest == other.Digest {
			t.Errorf("seed %d gave %+v, then %+v; another seed gave %+v", seed, first, again, other)
		}
	}
}

func BenchmarkSteps(b *testing.B) {
	const steps = 10_000
	seed := uint64(0)
	for b.Loop() {
		seed++
		if _, err := Run(Options{Seed: seed, Steps: steps}); err != nil {
			b.Fatal(err)
		}
	}
	b.ReportMetric(float64(seed)*steps/b.Elapsed().Minutes(), "steps/min")
}
