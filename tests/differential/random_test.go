//go:build kafka

package differential

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

const walkSteps = 250

// wander runs the random sequences. Odd seeds have ELR.
func (p *pair) wander(t *testing.T) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			p.reset(t)
			p.walk(t, seed)
		})
	}
}

func (p *pair) walk(t *testing.T, seed uint64) {
	w := &walker{Rand: rand.New(rand.NewPCG(seed, 0)), view: p.theirs.view, brokers: p.freshBrokers(), clears: seed%4 != 1}
	var queue []string
	for _, id := range w.brokers {
		queue = append(queue, expand(fmt.Sprintf("up %d @dirs=%s", id, w.dirs(id)))...)
	}
	if seed%2 == 1 {
		queue = append(queue, "feature "+elrFeature+"=1")
	}
	var history []string
	for range walkSteps {
		for len(queue) == 0 {
			queue = w.next()
		}
		l, before := parseLine(queue[0]), p.theirs.facts()
		history, queue = append(history, l.text), queue[1:]
		if !p.understood(l) {
			continue
		}
		theirs, differences := p.step(t, l, w.IntN(12))
		if l.verb == "config" && theirs.records.mention("ClearELR") && contrast(before, theirs.metadata).mention("partition ") {
			w.cleared = true
		}
		if l.verb == "delete" || len(differences) > 0 {
			w.leaked = w.leaked || before.mention("isr=[]") || theirs.metadata.mention("isr=[]")
		}
		if len(differences) == 0 {
			continue
		}
		if !p.explain(l, before, differences) {
			t.Errorf("step %d: %s\nKRaft (-) and controllerd (+) differ:%s\nand KRaft had:%s",
				len(history), l.text, differences, about(before, differences))
		}
		if w.cleared || !p.realign(t) {
			t.Logf("the sides parted for good at step %d", len(history))
			break
		}
	}
	if t.Failed() && *trace {
		t.Logf("as a script:\n%s", strings.Join(history, "\n"))
	}
}

// about picks the facts on brokers, and on the topics that some differences name.
func about(all, differences facts) facts {
	return slices.DeleteFunc(all, func(fact string) bool {
		words := strings.Fields(fact)
		switch words[0] {
		case "partition":
			return !differences.mention("partition " + words[1] + " " + words[2])
		case "broker":
			return !differences.mention("broker " + words[1])
		case "config":
			return words[1] != "4" && !differences.mention("partition "+words[2])
		}
		return true
	})
}
