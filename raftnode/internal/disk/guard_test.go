package disk

import (
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/controllerd/controllerd/raftnode/internal/store"
	"github.com/controllerd/controllerd/raftnode/internal/wait"
)

func TestOnlyTimeInWhichTheProcessRanCountsAgainstTheDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stoodStill atomic.Int64
		clock := wait.NewClock(t.Context(), func() time.Time { return time.Now().Add(time.Duration(stoodStill.Load())) })
		limits := wait.Limits{Timeout: time.Second, Disk: 10 * time.Second}
		pace := NewPace("dir", limits, clock, hclog.NewNullLogger())
		failures := make(chan error, 1)
		guard := NewGuard(t.Context(), Config{Dir: "dir", Limits: limits, Clock: clock, Pace: pace, Fail: func(err error) { failures <- err }})
		write := func(during func()) {
			if err := guard.Write(store.StepAppend, func() error { during(); return nil }); err != nil {
				t.Fatal(err)
			}
		}

		for range 2 {
			write(func() {
				// Every reading finds the clock far on, as in a process that is stopped again and again.
				for range 400 {
					stoodStill.Add(int64(time.Second))
					time.Sleep(50 * time.Millisecond)
				}
				stoodStill.Add(int64(time.Second))
			})
		}
		if len(failures) > 0 || pace.Slow() {
			t.Fatalf("a stopped process made the disk fail (%d) or slow (%v)", len(failures), pace.Slow())
		}

		write(func() { time.Sleep(2 * time.Second) })
		if pace.Slow() {
			t.Error("one stall made the disk slow")
		}
		write(func() { time.Sleep(11 * time.Second) })
		if len(failures) == 0 || !strings.Contains((<-failures).Error(), "the disk is hung") || !pace.Slow() {
			t.Error("a write of 11 s passed unnoticed")
		}
	})
}
