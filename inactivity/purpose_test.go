package inactivity

import (
	"slices"
	"testing"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/metadata"
)

func (w *world) configure(kind int8, name, key, value string) {
	w.commit(func(d *metadata.Draft) {
		d.Publish(&kraft.Config{ResourceType: kind, ResourceName: name, Name: key, Value: &value})
	})
}

// Each mark comes as late as it can: between the sweep and the last look.
func TestWhatIsIdleByDesignIsNeverDeleted(t *testing.T) {
	for name, mark := range map[string]func(*world){
		"compacted":                    func(w *world) { w.set("t", cleanupKey, "compact") },
		"compacted and expiring":       func(w *world) { w.set("t", cleanupKey, "delete, compact") },
		"compacted by the cluster":     func(w *world) { w.set("", DefaultCleanupKey, "compact") },
		"compacted by a broker":        func(w *world) { w.configure(kraft.ConfigBroker, "2", DefaultCleanupKey, "compact") },
		"compacted by a broker's file": func(w *world) { w.cleanups = []string{"delete", "compact"} },
		"named by a share group":       func(w *world) { w.configure(kraft.ConfigGroup, "g", deadLetterNameKey, "t") },
		"open to dead letters":         func(w *world) { w.set("t", deadLetterConsentKey, "TRUE") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, deleting)
			w.create("t", 1, 1)
			w.create("plain", 1, 1)
			w.set("plain", cleanupKey, "delete")
			w.run(5)
			w.now += time.Second
			expired := w.judge(w.survey())
			if len(expired) != 2 {
				t.Fatalf("%d topics have expired", len(expired))
			}
			mark(w)
			w.lastLook(expired, w.survey())
			w.failOver()
			w.run(20)
			w.want("t", "exempt")
			w.want("plain", "deleted")
		})
	}
}

func TestDeadLetterTopicsAreKnownByName(t *testing.T) {
	w := newWorld(t, deleting)
	kept := []string{"dlq.orders", "orders.DLT", "orders-dlq-2", "dlq", "ordersDLQ", "orders_dead_letters", "DeadLetterQueue"}
	deleted := []string{"handlqueue", "deadline", "dltest"}
	for _, name := range slices.Concat(kept, deleted) {
		w.create(name, 1, 1)
	}
	w.run(10)
	for _, name := range kept {
		w.want(name, "exempt")
	}
	for _, name := range deleted {
		w.want(name, "deleted")
	}
}

func TestACompactedTopicIsClosedAndStaysSo(t *testing.T) {
	w := newWorld(t, closing)
	w.create("t", 1, 1)
	w.set("t", cleanupKey, "compact")
	w.run(10)
	w.want("t", "closed")
	w.set("", closeKey, "false")
	w.set("", deleteKey, "true")
	w.run(10)
	w.want("t", "closed")
}

func TestReopeningKeepsReplicasThatWereAdded(t *testing.T) {
	w := newWorld(t, closing)
	w.create("t", 1, 1)
	w.run(10)
	w.reassign("t", 0, 8, 9)
	w.run(2)
	w.want("t", "closed")
	w.groups["t"]["g"] = nil
	w.run(3)
	w.want("t", "active")
	if got := w.placement("t"); len(got[0]) != 2 || w.aside("t") != 0 {
		t.Errorf("it came back to %v", got)
	}
}
