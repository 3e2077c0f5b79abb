package simulation

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
)

// TestScripts runs the stories in testdata, with every checker on. A command
// prints the records that it commits, with their offsets, and its replies; the
// argument quiet mutes it. Epochs read leader/partition, and a list of brokers
// such as 123 has a digit for each. Add -rewrite to record new output.
func TestScripts(t *testing.T) {
	t.Parallel()
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := &script{t: t}
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string { return s.run(d) })
	})
}

type script struct {
	*world
	t *testing.T
	d *datadriven.TestData
}

func (s *script) run(d *datadriven.TestData) string {
	s.d = d
	if d.Cmd == "cluster" {
		s.world = newWorld(1, s.readShape())
	}
	command := commands[d.Cmd]
	if command == nil {
		d.Fatalf(s.t, "unknown command %q", d.Cmd)
	}
	var out strings.Builder
	s.trace = &out
	if d.HasArg("quiet") || d.Cmd == "cluster" && !d.HasArg("verbose") {
		s.trace = nil
	}
	violation := s.guard(func() {
		command(s)
		if !d.HasArg("pending") && !strings.HasPrefix(d.Cmd, "show") {
			s.flush()
		}
	})
	switch {
	case violation != nil && !d.HasArg("breaks"):
		d.Fatalf(s.t, "%s%v", out.String(), violation)
	case violation != nil:
		return "BROKEN: " + violation.Detail
	case d.HasArg("breaks"):
		d.Fatalf(s.t, "%sno guarantee was broken", out.String())
	case out.Len() == 0:
		return "ok"
	}
	return out.String()
}

func (s *script) readShape() shape {
	shape := defaultShape()
	shape.brokers, shape.dirs, shape.minISR = s.number("brokers", 3), s.number("dirs", 1), s.number("min-isr", 1)
	shape.release, shape.retention = s.text("release", "4.4"), s.number("retention", shape.retention)
	shape.isrInterval, shape.electionTimer = s.duration("interval", shape.isrInterval), s.duration("timers", shape.electionTimer)
	shape.deleteEnabled, shape.deletionWaits = !s.d.HasArg("delete-disabled"), !s.d.HasArg("delete-at-once")
	shape.inactive, shape.grace = s.text("inactive", ""), s.duration("grace", 0)
	if s.d.HasArg("tiny") {
		shape.limits = tinyLimits
	}
	return shape
}

func (s *script) texts(key string) []string {
	arg, _ := s.d.Arg(key)
	return arg.Vals
}

func (s *script) text(key, otherwise string) string {
	if values := s.texts(key); len(values) > 0 {
		return values[0]
	}
	return otherwise
}

func (s *script) number(key string, otherwise int) int {
	s.d.MaybeScanArgs(s.t, key, &otherwise)
	return otherwise
}

func (s *script) duration(key string, otherwise time.Duration) time.Duration {
	d, err := time.ParseDuration(s.text(key, otherwise.String()))
	s.must(err)
	return d
}

func digits(text string) (ids []int32) {
	for _, digit := range text {
		ids = append(ids, digit-'0')
	}
	return ids
}

// each makes a command that acts on the brokers named, or on all.
func each(act func(*script, *broker)) func(*script) {
	return func(s *script) {
		for _, b := range s.brokers {
			if named := digits(s.text("broker", "")); named == nil || slices.Contains(named, b.id) {
				act(s, b)
			}
		}
	}
}

// names returns the topics named, or with count=N that many from one stem.
func (s *script) names() (names []string) {
	for i := range s.number("count", 0) {
		names = append(names, s.text("topic", "")+strconv.Itoa(i))
	}
	if names == nil {
		return s.texts("topic")
	}
	return names
}

func (s *script) printf(format string, args ...any) { fmt.Fprintf(s.trace, format+"\n", args...) }
