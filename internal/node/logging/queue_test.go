package logging

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
)

// output is a log's reader. Tests run in a bubble, whose clock moves only while everything waits.
type output struct {
	unblocked chan struct{}
	delay     time.Duration

	mu   sync.Mutex
	err  error
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	if o.unblocked != nil {
		<-o.unblocked
	}
	time.Sleep(o.delay)
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.err != nil {
		return 0, o.err
	}
	return o.text.Write(p)
}

// manyLines of filler are twice what the queue holds.
const manyLines = 2 * queueBytes / 1000

var filler = strings.Repeat("x", 1000)

func TestBlockedOutputHoldsNobodyUpAndItsGapIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &output{unblocked: make(chan struct{})}
		loggers, start := New(out, hclog.Error, false), time.Now()
		for range manyLines {
			loggers.Named("test").Error(filler)
		}
		if waited := time.Since(start); waited > 0 {
			t.Errorf("logging waited %v", waited)
		}
		for range 10 {
			loggers.Pace()
			loggers.Flush()
		}
		if waited := time.Since(start); waited > flushPatience {
			t.Errorf("pacing and flushing waited %v", waited)
		}

		close(out.unblocked)
		synctest.Wait()
		text, dropped := out.text.String(), int(loggers.Dropped())
		if written := strings.Count(text, filler); dropped == 0 || written+dropped != manyLines {
			t.Errorf("of %d lines, %d were written and %d dropped", manyLines, written, dropped)
		}
		if strings.Count(text, "dropped") != 1 || !strings.HasSuffix(text, fmt.Sprintf("lines=%d\n", dropped)) {
			t.Errorf("the log ends: %s", text[len(text)-200:])
		}
	})
}

func TestSlowOutputLosesNoPacedLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		out := &output{delay: 5 * time.Millisecond}
		loggers := New(out, hclog.Info, false)
		for i := range manyLines {
			loggers.Pace()
			loggers.Named("test").Info(filler, "line", i)
		}
		_, _ = fmt.Fprintln(loggers, "last words")
		lines := strings.Split(out.text.String(), "\n")
		if len(lines) != manyLines+2 || lines[manyLines] != "last words" || loggers.Dropped() > 0 {
			t.Fatalf("%d lines were written and %d dropped", len(lines), loggers.Dropped())
		}
		for i, line := range lines[:manyLines] {
			if !strings.HasSuffix(line, fmt.Sprint("line=", i)) {
				t.Fatalf("line %d is out of order", i)
			}
		}
	})
}

func TestTrickleDoesNotHoldUpAnExit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		loggers, start := New(&output{delay: flushPatience / 2}, hclog.Info, false), time.Now()
		for range 1000 {
			loggers.Named("test").Info(filler)
		}
		loggers.Flush()
		if waited := time.Since(start); waited > maxWait {
			t.Errorf("the flush took %v", waited)
		}
		time.Sleep(time.Hour) // a bubble must outlast its goroutines
	})
}

func TestLinesThatTheOutputRefusesAreCounted(t *testing.T) {
	out := &output{err: syscall.ENOSPC}
	loggers := New(out, hclog.Info, false)
	for range 3 {
		loggers.Named("test").Info("lost")
	}
	loggers.Flush()
	out.err = nil
	loggers.Named("test").Info("kept")
	loggers.Flush()
	if text := out.text.String(); loggers.Dropped() != 3 || !strings.HasSuffix(text, "lines=3\n") {
		t.Errorf("%d lines count as dropped, and the log is:\n%s", loggers.Dropped(), text)
	}
}
