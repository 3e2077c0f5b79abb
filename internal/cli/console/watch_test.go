package console

import (
	"strings"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/cli"
)

func TestProgressLeavesBlockedTimeOutOfItsEstimate(t *testing.T) {
	fenced := []string{"broker 2 (fenced)"}
	var m meter
	for _, step := range []struct {
		second int
		backlog
		want string
	}{
		{0, backlog{}, "nothing is left to delete"},
		{10, backlog{}, ""},
		{20, backlog{Topics: 2, Replicas: 100}, "0%  100 replicas of 2 topics left"},
		{21, backlog{Topics: 2, Replicas: 100}, ""},
		{22, backlog{Topics: 2, Replicas: 80}, "20%  80 replicas of 2 topics left, about 8s to go"},
		{23, backlog{2, 70, fenced}, "30%  70 replicas of 2 topics left, blocked by broker 2 (fenced)"},
		{600, backlog{Topics: 1, Replicas: 50}, "50%  50 replicas of 1 topic left, about 5s to go"},
		{605, backlog{}, "nothing is left to delete"},
		{700, backlog{Topics: 1, Replicas: 1}, "0%  1 replica of 1 topic left"},
	} {
		got := ""
		if p, changed := m.observe(step.backlog, time.Unix(int64(step.second), 0)); changed {
			got = strings.TrimSpace(cli.Draw(p.draw)[len(time.TimeOnly):])
		}
		if got != step.want {
			t.Errorf("second %d: got %q, want %q", step.second, got, step.want)
		}
	}
}
