package simulation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// graces is what operators have asked of deleted and protected topics, and what Kafka's records have shown of them.
type graces struct {
	w         *world
	mayReturn map[uuid.UUID]bool      // someone has tried to undelete or protect it
	purged    map[uuid.UUID]bool      // someone has tried to
	offline   map[uuid.UUID]time.Time // since when it is suspended, or zero if it only was
	// swept is when each topic was last queued for inactivity.
	swept map[uuid.UUID]int64
}

func newGraces(w *world) graces {
	return graces{
		w: w, mayReturn: map[uuid.UUID]bool{}, purged: map[uuid.UUID]bool{}, offline: map[uuid.UUID]time.Time{}, swept: map[uuid.UUID]int64{},
	}
}

func (s shape) guardProperties() map[string]string {
	return map[string]string{deletion.GraceKey: fmt.Sprint(s.grace.Milliseconds()), "delete.topic.transaction.wait.ms": "1000"}
}

// check runs after every commit.
func (g *graces) check(s *metadata.State) {
	a := g.w.audit
	for id := range g.offline {
		if t := s.Topic(id); t != nil && !t.Suspended() {
			g.offline[id] = time.Time{}
		}
	}
	for t := range s.QueuedTopics() {
		if t.Queued.By == "inactivity" && g.swept[t.ID] != t.Queued.At {
			g.w.clients.checkUnused(t.ID)
			g.w.clients.deleted++
			g.swept[t.ID], a.doomed[t.ID] = t.Queued.At, true
		}
		if !t.Suspended() {
			continue
		}
		if g.offline[t.ID].IsZero() {
			g.offline[t.ID] = g.w.now
		}
		for _, p := range a.truth.TopicsByID[t.ID].Partitions {
			if p.Leader != kraft.NoLeader {
				g.w.violate(GraceHolds, "broker %d leads %s-%d, which is in its grace", p.Leader, t.Name, p.PartitionID)
			}
		}
	}
}

// checkRemoval is for a topic whose RemoveTopicRecord has committed.
func (g *graces) checkRemoval(t *simbroker.Topic) {
	if g.w.audit.truth.Configs[simbroker.Resource{Type: kraft.ConfigTopic, Name: t.Name}][deletion.ProtectedKey] == "true" {
		g.w.violate(ProtectedStay, "topic %q is removed, though it is protected", t.Name)
	}
	if offline := g.w.now.Sub(cmp.Or(g.offline[t.ID], g.w.now)); offline < g.w.grace && !g.purged[t.ID] {
		g.w.violate(GraceHolds, "topic %q is removed after %s offline, and its grace is %s", t.Name, offline, g.w.grace)
	}
}

// changeGuard undeletes, purges, protects or unprotects a topic.
func (w *world) changeGuard(*broker) {
	name := w.anyName()
	if t := pick(w.random, slices.Collect(w.state().QueuedTopics())); t != nil {
		name = t.Name
	}
	switch w.random.IntN(8) {
	case 0:
		w.purge(name)
	case 1:
		w.protect(name, "true")
	case 2, 3, 4:
		w.protect(w.anyName(), "false")
	default:
		w.undelete(name)
	}
}

// changeTopic queues a request about a topic, and notes that topic when it is decided.
func (w *world) changeTopic(verb, name string, noted map[uuid.UUID]bool, decide func(deletion.Rules, *metadata.Draft) error) {
	var err error
	rules := w.quorum.leader.Deletions
	w.request(once(func(d *metadata.Draft) {
		if t := d.TopicNamed(name); t != nil {
			noted[t.ID] = true
		}
		err = decide(rules, d)
	}), func() {
		w.logf("%s %s: %s", verb, name, codeName(request.Code(err)))
		w.report.Undeleted += count(verb == "undelete" && err == nil)
	})
}

func (w *world) undelete(name string) {
	w.changeTopic("undelete", name, w.audit.graces.mayReturn, func(r deletion.Rules, d *metadata.Draft) error {
		return r.Undelete(d, name, operator.Name())
	})
}

func (w *world) purge(name string) {
	w.changeTopic("purge", name, w.audit.graces.purged, func(r deletion.Rules, d *metadata.Draft) error { return r.Purge(d, operator, name) })
}

func (w *world) protect(name, value string) {
	w.changeTopic("protect", name, w.audit.graces.mayReturn, func(_ deletion.Rules, d *metadata.Draft) error {
		if d.TopicNamed(name) == nil {
			return kerr.UnknownTopicOrPartition
		}
		d.Publish(&kraft.Config{ResourceType: kraft.ConfigTopic, ResourceName: name, Name: deletion.ProtectedKey, Value: &value})
		return nil
	})
}
