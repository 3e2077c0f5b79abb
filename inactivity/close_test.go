package inactivity

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

func TestAClosedTopicMovesAsideAndComesBack(t *testing.T) {
	for name, use := range map[string]func(*world){
		"write":        func(w *world) { w.write("t", 3) },
		"subscription": func(w *world) { w.groups["t"]["new"] = nil },
		"opting out":   func(w *world) { w.set("t", exemptKey, "true") },
		"by hand":      func(w *world) { w.commit(func(d *metadata.Draft) { w.check(w.rules.Reopen(d, "t")) }) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, closing)
			w.create("t", 6, 2)
			home := w.placement("t")
			if w.aside("t") != 0 {
				t.Fatalf("a new topic was placed on %v", home)
			}
			w.write("t", 0)
			w.groups["t"]["old"] = nil
			w.run(2)
			delete(w.groups["t"], "old")
			w.run(6)
			w.want("t", "closed")
			if w.aside("t") != 12 || w.state.TopicNamed("t").Replicas() != 12 {
				t.Fatalf("the closed topic is on %v", w.placement("t"))
			}
			w.failOver()
			w.run(10)
			w.want("t", "closed")
			use(w)
			w.run(1)
			w.wantPlacement("t", home)
			if !w.state.Usage(w.state.TopicNamed("t").ID).Closure.Open() {
				t.Fatalf("the topic is still %+v", w.report("t"))
			}
			if watch := w.state.Watch(); watch.Closed != 1 || watch.Reopened != 1 {
				t.Errorf("the totals are %+v", watch)
			}
		})
	}
}

func TestTopicsInUseAreNotClosed(t *testing.T) {
	w := newWorld(t, closing)
	w.create("read", 1, 1)
	w.create("written", 4, 1)
	w.groups["read"]["g"] = nil
	for range 30 {
		w.write("written", 2)
		w.run(1)
	}
	w.want("read", "active")
	w.want("written", "active")
	if w.state.Watch().Closed != 0 {
		t.Error("a topic was closed")
	}
}

func TestClosingBeatsATopicsOwnPolicy(t *testing.T) {
	w := newWorld(t, closing)
	w.create("asks-deletion", 1, 1)
	w.create("caught-up", 1, 1)
	w.set("asks-deletion", deleteKey, "true") // the schema refuses it, but an import might bring it
	w.set("caught-up", modeKey, caughtUp)
	home := w.placement("caught-up")
	w.run(30)
	w.want("asks-deletion", "closed")
	w.want("caught-up", "exempt")
	w.wantPlacement("caught-up", home)
}

func TestAClosedTopicIsNotDeleted(t *testing.T) {
	w := newWorld(t, properties{closeKey: "true"})
	w.create("t", 1, 1)
	w.run(6)
	w.set("", closeKey, "false")
	w.set("", deleteKey, "true")
	w.run(30)
	w.want("t", "closed")
}

func TestWithTooFewCloseBrokersATopicIsClosedInPlace(t *testing.T) {
	w := newWorld(t, properties{closeKey: "true", closeBrokersKey: "8,9"})
	w.create("t", 2, 2)
	home := w.placement("t")
	w.fence(9, true)
	w.run(10)
	w.want("t", "closed")
	w.wantPlacement("t", home)
	if !strings.Contains(w.report("t").Reason, "brokers free nothing") {
		t.Errorf("the report is %+v", w.report("t"))
	}
	w.fence(9, false)
	w.run(1)
	if w.aside("t") != 4 || w.state.Watch().Closed != 1 {
		t.Errorf("with enough brokers the topic is on %v, with totals %+v", w.placement("t"), w.state.Watch())
	}
}

func TestMovesAreLimitedAndSurviveFailover(t *testing.T) {
	w := newWorld(t, properties{closeKey: "true", closeBrokersKey: "8,9", maxMovesKey: "3"})
	w.create("a", 7, 2)
	w.create("b", 4, 1)
	w.sweep(10)
	for _, moving := range []int{3, 3, 3, 2, 0} {
		if w.state.Counts.Reassignments != moving {
			t.Fatalf("%d partitions are moving, want %d", w.state.Counts.Reassignments, moving)
		}
		w.failOver()
		w.replicate()
		w.commit(w.rules.Move)
	}
	w.want("a", "closed")
	w.want("b", "closed")
}

// halfClosed has a topic with two partitions aside, two on their way and two at home.
func halfClosed(t *testing.T) (w *world, home [][]int32) {
	w = newWorld(t, properties{closeKey: "true", closeBrokersKey: "8,9", maxMovesKey: "2", moveTimeoutKey: "60000"})
	w.create("t", 6, 2)
	home = w.placement("t")
	w.run(6)
	w.want("t", "closing")
	if w.aside("t") != 8 {
		t.Fatalf("the topic is on %v", w.placement("t"))
	}
	return w, home
}

func TestAWriteTurnsAClosingTopicBack(t *testing.T) {
	w, home := halfClosed(t)
	w.write("t", 5)
	w.run(2)
	w.wantPlacement("t", home)
}

func TestClosingGivesWayToAReassignment(t *testing.T) {
	for _, index := range []int32{0, 2, 5} {
		w, home := halfClosed(t)
		w.reassign("t", index, 3, 2, 1)
		w.run(3)
		home[index] = []int32{3, 2, 1}
		w.wantPlacement("t", home)
		if !strings.Contains(w.report("t").Mishap, "operator") {
			t.Errorf("the report is %+v", w.report("t"))
		}
	}
}

func TestAnOperatorMayMoveAClosedTopicAmongTheCloseBrokers(t *testing.T) {
	w := newWorld(t, closing)
	w.create("t", 1, 1)
	home := w.placement("t")
	w.run(6)
	w.reassign("t", 0, 8+9-w.placement("t")[0][0])
	w.run(3)
	w.want("t", "closed")
	w.write("t", 0)
	w.run(1)
	w.wantPlacement("t", home)
}

func TestClosingGivesWayToADeletion(t *testing.T) {
	w, _ := halfClosed(t)
	w.commit(func(d *metadata.Draft) { w.rules.Deletions.Delete(d, d.TopicNamed("t"), "operator") })
	w.commit(w.rules.Move)
	w.commit(func(d *metadata.Draft) { w.rules.Deletions.RemoveDue(d) })
	w.want("t", "deleted")
}

func TestAMoveThatCannotFinishIsUndone(t *testing.T) {
	w, home := halfClosed(t)
	w.fence(9, true)
	w.run(59)
	w.want("t", "closing")
	w.run(4)
	w.wantPlacement("t", home)
	if !strings.Contains(w.report("t").Mishap, "brokers [9]") || w.state.Watch().MovesUndone != 1 {
		t.Errorf("the report is %+v, with totals %+v", w.report("t"), w.state.Watch())
	}
}

func TestReopeningReplacesBrokersThatAreGone(t *testing.T) {
	for name, lose := range map[string]func(*world){
		"unregistered":  func(w *world) { w.commit(func(d *metadata.Draft) { d.Publish(&kraft.UnregisterBroker{BrokerID: 2}) }) },
		"down for long": func(w *world) { w.fence(2, true) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, closing)
			w.create("t", 3, 2)
			w.run(6)
			lose(w)
			w.groups["t"]["g"] = nil
			w.run(1)
			w.now += time.Hour
			w.run(3)
			w.want("t", "active")
			if w.state.Load(1).Replicas != 3 || w.state.Load(3).Replicas != 3 || w.aside("t") != 0 {
				t.Errorf("the topic is on %v", w.placement("t"))
			}
		})
	}
}

func TestClosingByHand(t *testing.T) {
	w := newWorld(t, properties{closeBrokersKey: "8,9"})
	for _, name := range []string{"t", "read", "__internal"} {
		w.create(name, 1, 1)
	}
	w.groups["read"]["g"] = nil
	blind := w.survey()
	blind.Blind = "broker 1 is unreachable"
	for _, c := range []struct {
		topic  string
		survey *Survey
		want   error
	}{
		{"missing", w.survey(), kerr.UnknownTopicOrPartition},
		{"read", w.survey(), kerr.GroupSubscribedToTopic},
		{"__internal", w.survey(), kerr.PolicyViolation},
		{"t", blind, kerr.BrokerNotAvailable},
		{"t", w.survey(), nil},
		{"t", w.survey(), nil},
	} {
		w.commit(func(d *metadata.Draft) {
			if err := w.rules.Close(d, c.topic, c.survey); !errors.Is(err, c.want) {
				t.Errorf("close %s: got %v, want %v", c.topic, err, c.want)
			}
		})
	}
	w.run(3)
	settings, _ := w.config.Settings(w.state)
	w.want("t", "closed")
	if !settings.Watching(w.state, time.Now()) {
		t.Error("nothing would notice a write to the closed topic")
	}
	w.write("t", 0)
	w.run(1)
	if w.aside("t") != 0 {
		t.Errorf("after a write the topic is on %v", w.placement("t"))
	}
}
