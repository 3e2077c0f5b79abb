package experiment

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

const (
	writtenTopic    = "written"    // empty, so only its writes protect it
	subscribedTopic = "subscribed" // never written to
	wakingTopic     = "waking"     // used as soon as it is closed, and left alone once it is back
	idleTopic       = "idle"
)

// traffic is what clients would do on the simulated brokers.
type traffic struct {
	simbroker.Activity
	longestPause time.Duration

	mu     sync.Mutex
	ending bool // every topic that is to count as active is in use
}

func (t *traffic) run(ctx context.Context, r *run) {
	t.SetGroup("readers", simbroker.Group{Assigned: map[string][]int32{subscribedTopic: {0}}})
	active, last := []string{subscribedTopic, writtenTopic}, r.now()
	if r.history.Activity.CloseBroker != 0 {
		active = append(active, wakingTopic)
	}
	var created []string
	for _, name := range append(active, idleTopic) {
		if r.admin.create(ctx, name, 1, 1) == nil { // one replica, which the one broker for closed topics can take
			created = append(created, name)
		}
	}
	for sleep(ctx, 50*time.Millisecond) {
		t.write(writtenTopic)
		t.longestPause, last = max(t.longestPause, r.now()-last), r.now()
		t.mu.Lock()
		if t.ending || closed(r.observer, wakingTopic) {
			t.write(wakingTopic)
		}
		t.mu.Unlock()
	}
	r.record(func(h *history.History) {
		for _, name := range created {
			switch {
			case name == idleTopic:
				h.Activity.Idle = append(h.Activity.Idle, name)
			case name == writtenTopic:
				h.Activity.Active = append(h.Activity.Active, history.ActiveTopic{Name: name, LongestPause: t.longestPause})
			case name == subscribedTopic || t.ending:
				h.Activity.Active = append(h.Activity.Active, history.ActiveTopic{Name: name})
			}
		}
	})
}

func (t *traffic) write(topic string) {
	t.Write(topic, 0, 1, time.Now())
	t.Expire(topic, 0)
}

// closed reports whether a topic is on the broker for closed ones, or on its way there or back.
func closed(o *observer, name string) bool {
	topic, found := o.Topic(name)
	return found && slices.Contains(topic.Partitions[0].Replicas, closeBroker)
}

// finish uses the waking topic from now on, and waits until all that are in use are open.
func (t *traffic) finish(ctx context.Context, r *run) {
	if r.history.Activity.CloseBroker == 0 {
		return
	}
	t.mu.Lock()
	t.ending = true
	t.mu.Unlock()
	sleep(ctx, time.Second) // for a verdict that was on its way
	r.observer.await(ctx, func(simbroker.Status) bool {
		return !closed(r.observer, wakingTopic) && !closed(r.observer, writtenTopic) && !closed(r.observer, subscribedTopic)
	})
}
