package plans

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

func copies(p *Proposal) (n int) {
	for _, move := range p.Moves {
		n += len(move.Swaps)
	}
	return n
}

func TestPlans(t *testing.T) {
	for name, want := range map[string]struct {
		racks  string
		on     ids // 24 partitions of three replicas
		drains ids
		loads  string
		copies int
	}{
		"even already":           {"aaa", ids{1, 2, 3}, nil, "24/8 24/8 24/8", 0},
		"one more broker":        {"aaaa", ids{1, 2, 3}, nil, "18/6 18/6 18/6 18/6", 18},
		"twice the brokers":      {"abcabc", ids{1, 2, 3}, nil, "12/4 12/4 12/4 12/4 12/4 12/4", 36},
		"one more in one rack":   {"abca", ids{1, 2, 3}, nil, "12/6 24/6 24/6 12/6", 12},
		"a drain":                {"aaaa", ids{1, 2, 3, 4}, ids{2}, "24/8 0/0 24/8 24/8", 18},
		"a drain keeps its rack": {"abcab", ids{1, 2, 3}, ids{1}, "0/0 24/8 24/8 24/8 0/0", 24},
		"a drain of all":         {"abcabc", ids{1, 2, 3}, ids{1, 2, 3}, "0/0 0/0 0/0 24/8 24/8 24/8", 72},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t, want.racks)
			c.create("t", 24, 3, want.on...)
			proposal := c.begin(planOf(want.drains...))
			plan := c.run()
			expect(t, "ended", plan.Ended, true)
			expect(t, "done", plan.Done, len(proposal.Moves))
			expect(t, "copies", copies(proposal), want.copies)
			expect(t, "loads", c.loads(), want.loads)
			expect(t, "settings left", c.configs(), "")
			for _, load := range proposal.Loads {
				expect(t, "the load that was shown", load, c.Load(load.Broker))
			}
			for _, move := range proposal.Moves {
				expect(t, "the replicas that were shown", fmt.Sprint(Target(move.Move)), c.replicas("t", move.ID.Index))
			}
		})
	}
}

func TestEveryTopicGivesItsShare(t *testing.T) {
	c := newCluster(t, "aaaa")
	for i := range 10 {
		c.create(fmt.Sprint("t", i), 12, 3, 1, 2, 3)
	}
	proposal, err := Propose(c.State, planOf(), nil)
	c.check(err)
	given := map[string]int{}
	for _, move := range proposal.Moves {
		given[c.Topic(move.ID.Topic).Name] += len(move.Swaps)
	}
	for name := range c.TopicNames("") {
		if given[name] < 7 || given[name] > 11 {
			t.Errorf("%s gives the new broker %d replicas, want about 9", name, given[name])
		}
	}
}

// Without racks, the least that can even a cluster out is known.
func TestRandomClustersEndEvenWithTheFewestCopies(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		n := 3 + random.IntN(6)
		c := newCluster(t, strings.Repeat("a", n))
		c.Do(func(d *metadata.Draft) {
			for i := range 8 {
				var brokers ids
				for _, b := range random.Perm(3 + random.IntN(n-2)) {
					brokers = append(brokers, metadata.BrokerID(b+1))
				}
				c.add(d, fmt.Sprint("t", i), 1+random.IntN(20), 2+random.IntN(2), brokers)
			}
		})
		proposal, err := Propose(c.State, planOf(), nil)
		c.check(err)
		var before, replicas, leaders []int
		for _, load := range proposal.Loads {
			before, replicas, leaders = append(before, c.Load(load.Broker).Replicas), append(replicas, load.Replicas), append(leaders, load.Leaders)
		}
		slices.Sort(before)
		slices.Sort(replicas)
		least := 0
		for i := range before {
			least += max(0, before[i]-replicas[i])
		}
		if slices.Max(replicas)-slices.Min(replicas) > 1 || slices.Max(leaders)-slices.Min(leaders) > 1 || copies(proposal) > least {
			t.Errorf("seed %d: %d copies, where %d would do, give %v", seed, copies(proposal), least, proposal.Loads)
		}
	}
}

func TestBrokersThatTakeNoReplicas(t *testing.T) {
	c := newCluster(t, "aaaaaaa")
	c.create("t", 6, 2, 1, 2)
	c.aside = ids{4}
	c.fence(5, kraft.Fence)
	c.Publish(&kraft.BrokerRegistrationChange{BrokerID: 6, CordonedLogDirs: c.Broker(6).Dirs})
	c.begin(planOf(7))
	c.run()
	c.begin(planOf())
	c.run()
	expect(t, "after a rebalance", c.loads(), "4/2 4/2 4/2 0/0 0/0 0/0 0/0")
	c.begin(planOf(1))
	c.run()
	expect(t, "after a drain", c.loads(), "0/0 6/3 6/3 0/0 0/0 0/0 0/0")
}

func TestAClosedTopicStaysAside(t *testing.T) {
	c := newCluster(t, "aaa")
	c.aside = ids{2, 3}
	c.create("closed", 1, 1, 2)
	closure := metadata.Closure{Stage: metadata.StageClosed, Route: &metadata.Route{Home: []ids{{1}}, Aside: []ids{{2}}}}
	c.Do(func(d *metadata.Draft) {
		d.Append(&metadata.MarkClosure{Topic: c.TopicNamed("closed").ID, Closure: closure})
	})
	c.begin(planOf(2))
	c.run()
	expect(t, "replicas", c.replicas("closed", 0), "[3]")
	if _, err := Propose(c.State, planOf(3), c.aside); err == nil || !strings.Contains(err.Error(), "is closed") {
		t.Errorf("draining the last broker that is set aside gives %v", err)
	}
}

func TestRefusals(t *testing.T) {
	c := newCluster(t, "abca")
	c.create("t", 3, 3, 1, 2, 3)
	refused := func(plan metadata.Plan, code error, phrase string) {
		t.Helper()
		if _, err := Propose(c.State, plan, nil); !errors.Is(err, code) || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %v with %q", err, code, phrase)
		}
	}
	refused(planOf(9), kerr.BrokerIDNotRegistered, "Broker 9")
	refused(planOf(1, 4), kerr.InvalidReplicationFactor, "too few brokers")
	refused(planOf(2), kerr.InvalidReplicaAssignment, "--allow-fewer-racks")
	refused(metadata.Plan{Pace: metadata.Pace{MaxMoves: 0}}, kerr.InvalidRequest, "at a time")
	refused(metadata.Plan{Pace: metadata.Pace{MaxMoves: 1, Throttle: 50}}, kerr.InvalidRequest, "bytes a second")

	plan := planOf(2)
	plan.FewerRacks = true
	expect(t, "partitions in fewer racks", c.begin(plan).Narrowed, 3)
	refused(planOf(), kerr.ReassignmentInProgress, "drain of broker 2")
	c.run()
	expect(t, "loads", c.loads(), "3/1 0/0 3/1 3/1")

	c.State = metadata.Empty()
	refused(planOf(), kerr.UnsupportedVersion, "quorum finalize")
}

// BenchmarkPropose has a million partitions of three replicas on 30 brokers in three racks, and 6 new brokers.
func BenchmarkPropose(b *testing.B) {
	c := newCluster(b, strings.Repeat("abc", 12))
	var old ids
	for _, broker := range c.Brokers()[:30] {
		old = append(old, broker.ID)
	}
	c.Turns(func(d *metadata.Draft) bool {
		c.add(d, fmt.Sprint("t", d.Counts.Topics), 1000, 3, old)
		return d.Counts.Topics == 1000
	})
	for name, plan := range map[string]metadata.Plan{"rebalance": planOf(), "drain": planOf(1)} {
		proposal, err := Propose(c.State, plan, nil)
		c.check(err)
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				_, _ = Propose(c.State, plan, nil)
			}
			b.ReportMetric(float64(len(proposal.Moves)), "moves")
		})
		b.Run(name+" begins", func(b *testing.B) {
			for b.Loop() {
				c.check(c.rules().Begin(metadata.NewDraft(c.State, 0, metadata.DefaultLimits()), proposal, "tester"))
			}
		})
	}
}
