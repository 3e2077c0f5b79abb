package check

import (
	"testing"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
)

func TestEachCountedCrashNeedsAnOutageOfItsOwn(t *testing.T) {
	h := &history.History{Samples: []history.Sample{
		{Node: 1, At: time.Minute}, {Node: 1, At: 61 * time.Second, Crashes: 1}, {Node: 1, At: 62 * time.Second, Crashes: 2},
	}}
	at := func(d time.Duration) session { return session{from: d, to: d + time.Millisecond} }
	for name, c := range map[string]struct {
		dead  []session
		wrong int
	}{
		"both died":            {[]session{at(time.Minute), at(61 * time.Second)}, 0},
		"one died":             {[]session{at(time.Minute)}, 1},
		"long before or after": {[]session{at(time.Second), at(63 * time.Second)}, 2},
	} {
		var problems findings
		if counted := trueCrashes(h, c.dead, &problems); counted != 2 || len(problems) != c.wrong {
			t.Errorf("%s: counted %d, and found %q", name, counted, problems)
		}
	}
}
