//go:build kafka

package differential

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

var (
	rounds    = flag.Int("rounds", 2, "how often each script runs, with other versions and routes")
	firstSeed = flag.Uint64("seed", 1, "the first random sequence")
	seeds     = flag.Uint64("seeds", 8, "the number of random sequences")
)

func TestAgainstKRaft(t *testing.T) {
	p := startEmptyPair(t)
	p.part(t, "levels", p.climbLevels)
	p.reset(t)
	p.play(t, []string{fmt.Sprintf("feature metadata.version=%d", kraft.MaxLevel)}, 0)
	for _, path := range must(filepath.Glob("testdata/*.txt")) {
		p.part(t, scriptName(path), func(t *testing.T) { p.playRounds(t, path) })
	}
	p.part(t, "random", p.wander)
	p.part(t, "held", p.holdISRChanges)
	p.part(t, "resignation", func(t *testing.T) { // last, since it is KRaft that resigns
		p.play(t, []string{"register 1 @port=0 ! bad-registration + reply ThrottleMillis=0 ErrorCode=INVALID_REGISTRATION"}, 0)
	})
	if p.finish(t) {
		t.Run("differences", p.checkDifferences)
		t.Run("apis", p.checkAPIs)
	}
}

// part runs a subtest on empty sides.
func (p *pair) part(t *testing.T, name string, run func(*testing.T)) {
	p.skipped++
	t.Run(name, func(t *testing.T) {
		p.skipped--
		p.reset(t)
		run(t)
	})
}

// finish reports whether every part has run.
func (p *pair) finish(t *testing.T) bool {
	faults, err := p.ours.node.Metric(t.Context(), "kafka_controller_kafkacontroller_metadataerrorcount")
	if err != nil || faults != 0 {
		t.Errorf("controllerd counts %v metadata errors: %v", faults, err)
	}
	t.Logf("compared %d requests", p.requests)
	return p.skipped == 0
}

func scriptName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".txt") }

func (p *pair) playRounds(t *testing.T, path string) {
	for round := 0; round < *rounds && !t.Failed(); round++ {
		p.play(t, readScript(path), round)
		p.reset(t)
	}
}

func readScript(path string) []string { return strings.Split(string(must(os.ReadFile(path))), "\n") }

// expand spells out `up ID... @option...`, which registers and unfences brokers.
func expand(text string) (lines []string) {
	if text == "" || text[0] == '#' {
		return nil
	}
	rest, ok := strings.CutPrefix(text, "up ")
	if !ok {
		return []string{text}
	}
	_, options, _ := strings.Cut(rest, "@")
	for _, id := range parseLine(text).first().words {
		lines = append(lines, strings.TrimSuffix("register "+id+" @"+options, " @"), "beat "+id)
	}
	return lines
}

// play runs a script, in which `reset` starts afresh, and $1 to $5 are brokers
// that no other run has.
func (p *pair) play(t *testing.T, script []string, round int) {
	t.Helper()
	aligned, brokers := true, p.freshBrokers()
	for number, source := range script {
		for i, id := range brokers {
			source = strings.ReplaceAll(source, fmt.Sprint("$", i+1), fmt.Sprint(id))
		}
		if source == "reset" {
			p.reset(t)
			aligned = true
			continue
		}
		for _, text := range expand(source) {
			if !aligned && !t.Failed() {
				t.Errorf("line %d needs a reset before it, since the sides have parted", number+1)
			}
			aligned = aligned && p.judge(t, parseLine(text), number+1, round)
		}
	}
}

// judge runs one line, and reports whether the sides are fit for the next.
func (p *pair) judge(t *testing.T, l line, number, round int) bool {
	t.Helper()
	if !p.understood(l) {
		return true
	}
	before := p.theirs.facts()
	theirs, differences := p.step(t, l, number+round)
	if *trace {
		t.Logf("%d: %s%s", number, l.text, slices.Concat(theirs.reply, contrast(before, theirs.metadata)))
	}
	switch {
	case l.difference != "" && differences.mention(l.evidence):
		p.fired[l.difference] = true
	case l.difference != "":
		t.Errorf("line %d, round %d: %.200s\nthe intended difference is not among these:%s", number, round, l.text, differences)
	case len(differences) > 0:
		t.Errorf("line %d, round %d: %.200s\nKRaft (-) and controllerd (+) differ:%s", number, round, l.text, differences)
	}
	return len(differences) == 0 || p.realign(t)
}

// climbLevels makes every kind of record at every metadata.version.
func (p *pair) climbLevels(t *testing.T) {
	for level := kraft.MinLevel; level <= kraft.MaxLevel; level++ {
		t.Run(level.String(), func(t *testing.T) {
			script := strings.NewReplacer("$LEVEL", fmt.Sprint(int(level)), "$BELOW", fmt.Sprint(int(max(level-1, kraft.MinLevel)))).
				Replace(string(must(os.ReadFile("testdata/each.level"))))
			p.play(t, strings.Split(script, "\n"), int(level))
			p.reset(t)
			if got := p.theirs.Features[kraft.MetadataVersion]; got != int16(level) {
				t.Fatalf("KRaft is at level %d", got)
			}
		})
	}
}

// holdISRChanges turns on the one difference that would hide all others.
func (p *pair) holdISRChanges(t *testing.T) {
	p.ours.node.Properties["isr.change.report.interval.ms"] = "3600000"
	p.failOver(t)
	p.play(t, []string{"up 1 2 3", "create t 1,2,3", "isr t 0 1,2", "isr t 0 1 ! isr-held - wrote PartitionChange"}, 0)
}
