package survey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/inactivity"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
)

// leaderPoll is the wait before a broker is asked again that has yet to learn that it leads.
const leaderPoll = 100 * time.Millisecond

// Transaction is one that is open on a partition.
type Transaction struct {
	Topic       string
	Partition   int32
	ProducerID  int64
	StartOffset int64
}

// OpenTransactions asks the leaders of some topics' partitions (KIP-664). It returns
// what it has found even if some could not be asked.
func (c *Client) OpenTransactions(ctx context.Context, clusterID string, s *metadata.State, topics []*metadata.Topic,
) ([]Transaction, error) {
	t := &taking{Client: c, clusterID: clusterID, survey: &inactivity.Survey{Logs: map[uuid.UUID][]inactivity.Log{}}}
	led := t.divide(topics)
	asked := slices.DeleteFunc(slices.Clone(s.Brokers()), func(b *metadata.Broker) bool { return len(led[b.ID]) == 0 })
	return gather(ctx, t, asked, func(v *visit, b *metadata.Broker) (open []Transaction, err error) {
		for batch := range slices.Chunk(led[b.ID], partitionsPerRequest) {
			found, err := v.awaitProducers(ctx, batch)
			open = append(open, found...)
			if err != nil {
				return open, err
			}
		}
		return open, nil
	})
}

// HangingTransactions returns those open on a topic that no coordinator is going to end.
func (c *Client) HangingTransactions(ctx context.Context, clusterID string, s *metadata.State, t *metadata.Topic) ([]Transaction, error) {
	topics := []*metadata.Topic{t}
	open, unasked := c.OpenTransactions(ctx, clusterID, s, topics)
	if len(open) == 0 {
		return nil, unasked
	}
	live := slices.DeleteFunc(slices.Clone(s.Brokers()), func(b *metadata.Broker) bool { return !b.Live() })
	tended, err := gather(ctx, &taking{Client: c, clusterID: clusterID}, live, func(v *visit, _ *metadata.Broker) ([]Transaction, error) {
		return v.coordinated(ctx, open)
	})
	if err != nil {
		return nil, fmt.Errorf("%d transactions are open, and their coordinators could not be asked: %w", len(open), err)
	}
	// One that ended between the two questions is in neither answer now.
	still, err := c.OpenTransactions(ctx, clusterID, s, topics)
	ends := func(t Transaction) bool { return slices.Contains(tended, t) || !slices.Contains(still, t) }
	return slices.DeleteFunc(open, ends), cmp.Or(unasked, err)
}

// awaitProducers asks again for as long as the broker has not heard that it leads.
func (v *visit) awaitProducers(ctx context.Context, batch []partition) ([]Transaction, error) {
	for {
		open, err := v.describeProducers(ctx, batch)
		if !errors.Is(err, kerr.NotLeaderForPartition) && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return open, err
		}
		select {
		case <-time.After(leaderPoll):
		case <-ctx.Done():
			return open, err
		}
	}
}

func (v *visit) describeProducers(ctx context.Context, batch []partition) (open []Transaction, failure error) {
	req := new(kmsg.DescribeProducersRequest)
	for i, p := range batch {
		if i == 0 || p.topic.ID != batch[i-1].topic.ID {
			req.Topics = append(req.Topics, kmsg.DescribeProducersRequestTopic{Topic: p.topic.Name})
		}
		topic := &req.Topics[len(req.Topics)-1]
		topic.Partitions = append(topic.Partitions, p.index)
	}
	resp, err := ask[*kmsg.DescribeProducersResponse](ctx, v, req, 0, 0)
	if err != nil {
		return nil, err
	}
	for _, topic := range resp.Topics {
		for _, p := range topic.Partitions {
			failure = cmp.Or(failure, kerr.ErrorForCode(p.ErrorCode))
			for _, producer := range p.ActiveProducers {
				if producer.CurrentTxnStartOffset >= 0 {
					open = append(open, Transaction{topic.Topic, p.Partition, producer.ProducerID, producer.CurrentTxnStartOffset})
				}
			}
		}
	}
	return open, failure
}

// coordinated returns those of some open transactions for which the broker has a marker yet to write.
func (v *visit) coordinated(ctx context.Context, open []Transaction) (tended []Transaction, err error) {
	list := kmsg.NewPtrListTransactionsRequest()
	for _, t := range open {
		list.ProducerIDFilters = append(list.ProducerIDFilters, t.ProducerID)
	}
	listed, err := ask[*kmsg.ListTransactionsResponse](ctx, v, list, 0, 0)
	if err != nil {
		return nil, err
	}
	if err := kerr.ErrorForCode(listed.ErrorCode); err != nil || len(listed.TransactionStates) == 0 {
		return nil, err
	}
	describe := new(kmsg.DescribeTransactionsRequest)
	for _, state := range listed.TransactionStates {
		describe.TransactionalIDs = append(describe.TransactionalIDs, state.TransactionalID)
	}
	described, err := ask[*kmsg.DescribeTransactionsResponse](ctx, v, describe, 0, 0)
	if err != nil {
		return nil, err
	}
	for _, state := range described.TransactionStates {
		if err := kerr.ErrorForCode(state.ErrorCode); err != nil {
			return nil, err
		}
		for _, t := range open {
			if t.ProducerID == state.ProducerID && slices.ContainsFunc(state.Topics, t.isIn) {
				tended = append(tended, t)
			}
		}
	}
	return tended, nil
}

func (t Transaction) isIn(topic kmsg.DescribeTransactionsResponseTransactionStateTopic) bool {
	return topic.Topic == t.Topic && slices.Contains(topic.Partitions, t.Partition)
}
