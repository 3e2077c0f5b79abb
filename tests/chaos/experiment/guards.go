package experiment

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/harness"
)

const (
	// grace is so short that some undeletes race with its end.
	grace = 2 * deletion.GraceTick
	// heldTopics is how many undeleted or protected topics stay, so that each outlasts the grace that it had.
	heldTopics = 8

	protectedByConfig  = "protected"
	protectedByPattern = "matching"
)

// guards is the load on what prevents a deletion or takes it back, which needs format 2.
type guards struct {
	*admin
	held []heldTopic
}

// heldTopic is one that the quorum has promised to keep.
type heldTopic struct {
	promise int // an index into history.Kept
	name    string
	ledger  *harness.Ledger // nil without stock brokers
}

func topicConfig(name, value string) kmsg.CreateTopicsRequestTopicConfig {
	return kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value}
}

// protect creates two topics that nobody uses, so the search for inactive topics wants them gone too.
func (g *guards) protect(ctx context.Context) error {
	_, err := adminapi.ProtectPatterns.CallLeader(ctx, g.quorumClient, adminapi.PatternChange{Patterns: []string{"match*"}})
	g.promise(history.Kept{Topic: protectedByConfig, By: history.Protection})
	g.promise(history.Kept{Topic: protectedByPattern, By: history.Protection})
	return errors.Join(err, g.create(ctx, protectedByPattern, 1, 1),
		g.create(ctx, protectedByConfig, 1, 1, topicConfig(deletion.ProtectedKey, "true")))
}

func (g *guards) promise(k history.Kept) (index int) {
	g.record(func(h *history.History) { index, h.Kept = len(h.Kept), append(h.Kept, k) })
	return index
}

// deleteProtected tries each of those two in turn.
func (g *guards) deleteProtected(ctx context.Context) {
	for turn := 0; sleep(ctx, 250*time.Millisecond); turn = 1 - turn {
		name := []string{protectedByConfig, protectedByPattern}[turn]
		if errors.Is(harness.DeleteTopics(ctx, g.quorumClient, name), kerr.PolicyViolation) {
			g.record(func(h *history.History) { h.Kept[turn].Refusals++ })
		}
	}
}

// deleteByMistake deletes one new topic after another, and tries to get each back.
func (g *guards) deleteByMistake(ctx context.Context) {
	random := rand.New(rand.NewPCG(g.Seed, math.MaxUint64))
	for sleep(ctx, 5*g.pause) {
		delay := time.Duration(random.Int64N(int64(pickOne(random, grace/8, grace/8, grace/8, 3*grace/2))))
		g.mistake(ctx, delay, pickOne(random, history.Undelete, history.Undelete, history.Undelete, history.Protection))
		if len(g.held) > heldTopics && g.Kafka == "" { // stock brokers keep all, for the audit
			oldest := g.held[0]
			g.held = g.held[1:]
			g.record(func(h *history.History) { h.Kept[oldest.promise].Until = g.now() })
			g.discard(ctx, oldest.name)
		}
	}
}

func (g *guards) mistake(ctx context.Context, delay time.Duration, remedy history.Means) {
	t := heldTopic{name: g.fresh("mistaken")}
	graced, minISR := topicConfig(deletion.GraceKey, millis(grace)), topicConfig("min.insync.replicas", "2")
	if g.create(ctx, t.name, 2, servingBrokers, graced, minISR) != nil {
		return
	}
	if stock, ok := g.brokers.(*stockBrokers); ok {
		t.ledger = &harness.Ledger{Topic: t.name}
		defer stock.produce(ctx, t.ledger)()
	}
	// The clock of graces is written once in a tick, so one that begins between two ticks is up to that much short.
	g.promise(history.Kept{Topic: t.name, By: history.Grace, Until: g.now() + grace - deletion.GraceTick})
	if g.deleteOnce(ctx, t.name) != nil || !sleep(ctx, delay) || g.rescue(ctx, t.name, remedy) != nil {
		g.discard(ctx, t.name)
		return
	}
	t.promise = g.promise(history.Kept{Topic: t.name, By: remedy})
	g.held = append(g.held, t)
}

// deleteOnce never sends the request again, since the first could then take effect after the undelete.
func (g *guards) deleteOnce(ctx context.Context, name string) error {
	return g.quorumClient.Try(ctx, func(ctx context.Context, conn *client.Conn) error { return harness.DeleteTopics(ctx, conn, name) })
}

func (g *guards) rescue(ctx context.Context, name string, remedy history.Means) error {
	if remedy == history.Protection {
		return g.configure(ctx, name, deletion.ProtectedKey, "true")
	}
	_, err := adminapi.Undelete.CallLeader(ctx, g.quorumClient, name)
	if errors.Is(err, kerr.InvalidRequest) {
		return nil // it is not being deleted, so an attempt with no answer has undeleted it
	}
	return err
}

func (g *guards) configure(ctx context.Context, topic, name, value string) error {
	resp, err := configChange(topic, name, value).RequestWith(ctx, g.quorumClient)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(resp.Resources[0].ErrorCode)
}

// discard leaves a topic to its grace, if it is still there.
func (g *guards) discard(ctx context.Context, name string) {
	_ = g.configure(ctx, name, deletion.ProtectedKey, "false")
	g.remove(ctx, name)
}

// finish waits until the held topics serve, and reads their messages.
func (g *guards) finish(ctx context.Context) {
	g.observer.await(ctx, func(simbroker.Status) bool {
		return !slices.ContainsFunc(g.held, func(held heldTopic) bool {
			t, _ := g.observer.Topic(held.name)
			return slices.ContainsFunc(t.Partitions, func(p kraft.Partition) bool { return p.Leader == kraft.NoLeader })
		})
	})
	stock, ok := g.brokers.(*stockBrokers)
	if !ok {
		return
	}
	for _, t := range g.held {
		messages := stock.audit(ctx, t.ledger)
		g.record(func(h *history.History) { h.Kept[t.promise].Messages = messages })
		if messages.Lost > 0 {
			return // each such reading takes a minute
		}
	}
}
