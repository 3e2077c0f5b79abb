package core_test

import (
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

func TestSmallRequestsGetATurnBetweenLargeDeletions(t *testing.T) {
	l := lead(t, metadata.Format2, 0)
	l.run(create(100_000, 3, "a", "b"))
	for _, name := range []string{"a", "b"} {
		req := &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{name}}
		decide := deletion.DeleteTopics(request.Trusted("User:admin"), req, new(kmsg.DeleteTopicsResponse))
		l.waiting = append(l.waiting, job(func(c *core.Core, d *metadata.Draft) bool { return decide(c.Deletions, d) }))
	}
	var topicsLeft []int
	for range 4 {
		l.waiting = append(l.waiting, job(core.Barrier))
		_, err := l.Turn(l, l, l.clock)
		must(t, err)
		if len(l.waiting) > 0 {
			t.Fatal("a small request had to wait for a later turn")
		}
		topicsLeft = append(topicsLeft, l.state.Counts.Topics)
	}
	if want := []int{2, 1, 1, 0}; !slices.Equal(topicsLeft, want) {
		t.Errorf("the turns left %v topics, want %v", topicsLeft, want)
	}
}
