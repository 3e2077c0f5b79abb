package admin

import (
	"context"
	"errors"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/recovery/migrate"
	"github.com/controllerd/controllerd/internal/rules/core"
)

func (c Config) retire(ctx context.Context, caller request.Caller, agreed adminapi.Forgotten) (none struct{}, refusal error) {
	if c.FSM.Image().Retired {
		return none, nil
	}
	err := c.do(ctx, func(rules *core.Core, d *metadata.Draft) bool {
		// KRaft would not carry on with a fencing that is half done.
		if slices.ContainsFunc(d.Brokers(), func(b *metadata.Broker) bool { return b.Reconciling }) {
			return false
		}
		now := migrate.Forgets(&d.State)
		if !slices.Equal(now.QueuedDeletions, agreed.QueuedDeletions) || !slices.Equal(now.ClosedTopics, agreed.ClosedTopics) ||
			now.Plan != agreed.Plan || !slices.Equal(now.DrainedBrokers, agreed.DrainedBrokers) {
			refusal = request.Refuse(kerr.InvalidRequest,
				"The queued deletions, closed topics or drains have changed since they were shown. Nothing was done: try again.")
			return true
		}
		for _, t := range slices.Collect(d.QueuedTopics()) {
			if t.Grace != nil {
				rules.Deletions.Withdraw(d, t) // KRaft gets the topic with its leaders
			}
		}
		if d.Plan().Running() { // KRaft would never remove its throttle
			refusal = rules.Plans.Cancel(d)
		}
		d.Append(&metadata.Retire{})
		rules.Log.Warn("retiring the quorum for an export to KRaft", "by", caller.Name())
		return true
	})
	return none, errors.Join(err, refusal)
}
