package admin

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

// transactionCheckTime bounds the search for hanging transactions, within the time that commands wait by default.
const transactionCheckTime = 8 * time.Second

func (c Config) undelete(ctx context.Context, caller request.Caller, name string) (result adminapi.Undeleted, refusal error) {
	var wasOffline bool
	err := c.do(ctx, core.Once(func(rules *core.Core, d *metadata.Draft) {
		t := d.TopicNamed(name)
		wasOffline = t != nil && t.Grace != nil && t.Grace.Phase != metadata.GraceWaiting
		refusal = rules.Deletions.Undelete(d, name, caller.Name())
	}))
	if err != nil || refusal != nil {
		return result, cmp.Or(err, refusal)
	}
	result = adminapi.Undeleted{Topic: name, Leaderless: []int32{}, Hanging: []adminapi.Transaction{}}
	state := c.FSM.Image().State
	t := state.TopicNamed(name)
	if t == nil || !wasOffline {
		return result, nil
	}
	for index, p := range t.Partitions() {
		if p.Leader == metadata.NoLeader {
			result.Leaderless = append(result.Leaderless, index)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, transactionCheckTime)
	defer cancel()
	hanging, err := c.Brokers.HangingTransactions(ctx, c.Raft.ClusterID(), state, t)
	for _, h := range hanging {
		transaction := adminapi.Transaction{Partition: h.Partition, ProducerID: h.ProducerID, StartOffset: h.StartOffset}
		result.Hanging = append(result.Hanging, transaction)
	}
	if err != nil {
		result.Unchecked = err.Error()
	}
	return result, nil
}

func (c Config) purge(ctx context.Context, caller request.Caller, name string) (result adminapi.Purged, refusal error) {
	err := c.do(ctx, core.Once(func(rules *core.Core, d *metadata.Draft) {
		refusal = rules.Deletions.Purge(d, caller, name)
		result.Topic = name
		if t := d.TopicNamed(name); t != nil {
			result.Grace = deletion.GraceOf(&d.State, t)
		}
	}))
	return result, cmp.Or(err, refusal)
}

func (c Config) clearLeftBehind(ctx context.Context, _ request.Caller, ask adminapi.Clearance) (cleared int, refusal error) {
	gone := make(map[uuid.UUID]bool, len(ask.Topics))
	for _, id := range ask.Topics {
		gone[id] = true
	}
	broker := metadata.BrokerID(ask.Broker)
	slice := deletion.ClearLeft(broker, func(topic uuid.UUID) bool { return ask.All || gone[topic] }, &cleared)
	err := c.do(ctx, func(_ *core.Core, d *metadata.Draft) bool {
		if !ask.All {
			refusal = checkSearched(d.Broker(broker), ask.Searched)
		}
		return refusal != nil || slice(d)
	})
	return cleared, cmp.Or(err, refusal)
}

// checkSearched refuses to believe that a broker has nothing left unless all its log directories were searched.
func checkSearched(b *metadata.Broker, searched []uuid.UUID) error {
	if b == nil {
		return request.Refuse(kerr.BrokerIDNotRegistered, "The broker is not registered, so its log directories are not known.")
	}
	for _, dir := range b.Dirs {
		if !slices.Contains(searched, dir) {
			return request.Refuse(kerr.InvalidRequest, "Broker %d also has the log directory with the id %s, which was not searched.", b.ID, dir)
		}
	}
	return nil
}

func (c Config) protectPatterns(ctx context.Context, caller request.Caller, change adminapi.PatternChange) (list []string, refusal error) {
	err := c.do(ctx, core.Once(func(rules *core.Core, d *metadata.Draft) {
		list, refusal = rules.Deletions.Guards.ChangePatterns(d, change.Patterns, change.Remove)
		if refusal == nil {
			rules.Log.Info("changed the patterns that protect topics", "patterns", list, "by", caller.Name())
		}
	}))
	return list, cmp.Or(err, refusal)
}
