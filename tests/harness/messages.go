package harness

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Client returns a Kafka client that writes with acks=all, and follows changes
// of leader without the usual back-off.
func (bs Brokers) Client(options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(bs.Addresses()...),
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()),
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 100 * time.Millisecond }),
		kgo.UnknownTopicRetries(-1),
		kgo.FetchMaxWait(200 * time.Millisecond),
	}, options...)...)
}

// NewClient returns a Client that ends with the test.
func NewClient(t testing.TB, brokers Brokers, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := brokers.Client(options...)
	Check(t, err)
	t.Cleanup(client.Close)
	return client
}

// Ledger writes numbered messages to a topic, and remembers which were acknowledged.
type Ledger struct {
	Topic string

	mu           sync.Mutex
	sent         int
	acknowledged []string
	longestWait  time.Duration
}

// Write sends so many messages, and waits until all are acknowledged.
func (l *Ledger) Write(ctx context.Context, client *kgo.Client, count int) error {
	records := make([]*kgo.Record, count)
	l.mu.Lock()
	for i := range records {
		records[i] = &kgo.Record{Topic: l.Topic, Value: []byte(strconv.Itoa(l.sent + i))}
	}
	l.sent += count
	l.mu.Unlock()

	started := time.Now()
	results := client.ProduceSync(ctx, records...)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.longestWait = max(l.longestWait, time.Since(started))
	for _, result := range results {
		if result.Err == nil {
			l.acknowledged = append(l.acknowledged, string(result.Record.Value))
		}
	}
	return results.FirstErr()
}

// Load keeps writing until the function that it returns is called, which
// reports the first write that failed.
func (l *Ledger) Load(ctx context.Context, client *kgo.Client) (stop func() error) {
	stopping, stopped := make(chan struct{}), make(chan error, 1)
	go func() {
		for {
			select {
			case <-stopping:
				stopped <- nil
				return
			case <-time.After(20 * time.Millisecond):
			}
			if err := l.Write(ctx, client, 12); err != nil {
				stopped <- err
				return
			}
		}
	}()
	return func() error {
		close(stopping)
		return <-stopped
	}
}

// LongestWait returns the longest that a Write has taken since the last call.
func (l *Ledger) LongestWait() (longest time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	longest, l.longestWait = l.longestWait, 0
	return longest
}

// Audit is what a reading of a Ledger's topic has found.
type Audit struct{ Acknowledged, Lost, Repeated int }

// Audit reads the topic from its start, until it has found every acknowledged
// message or ctx ends.
func (l *Ledger) Audit(ctx context.Context, brokers Brokers, options ...kgo.Opt) (Audit, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	missing, seen := map[string]bool{}, map[string]bool{}
	for _, value := range l.acknowledged {
		missing[value] = true
	}
	audit := Audit{Acknowledged: len(l.acknowledged)}
	client, err := brokers.Client(append(options, kgo.ConsumeTopics(l.Topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()))...)
	if err != nil {
		return audit, err
	}
	defer client.Close()
	for len(missing) > 0 && ctx.Err() == nil {
		for _, record := range client.PollFetches(ctx).Records() {
			value := string(record.Value)
			if seen[value] {
				audit.Repeated++
			}
			seen[value] = true
			delete(missing, value)
		}
	}
	audit.Lost = len(missing)
	return audit, nil
}

// Verify fails the test unless an Audit finds every acknowledged message, and none twice.
func (l *Ledger) Verify(t testing.TB, brokers Brokers, options ...kgo.Opt) {
	t.Helper()
	audit, err := l.Audit(Context(t), brokers, options...)
	Check(t, err)
	if audit.Acknowledged == 0 || audit.Lost+audit.Repeated > 0 {
		t.Fatalf("%s has %d acknowledged messages, of which %d are lost, and %d were read twice",
			l.Topic, audit.Acknowledged, audit.Lost, audit.Repeated)
	}
}

// AwaitPartitions waits until every partition of a topic passes a check, in
// the Metadata that one broker gives.
func (b *Broker) AwaitPartitions(t testing.TB, topic string, check func(kmsg.MetadataResponseTopicPartition) bool) {
	t.Helper()
	Eventually(t, func(ctx context.Context) error {
		conn, err := b.dialer.Connect(ctx, b.Address)
		if err != nil {
			return err
		}
		defer conn.Close()
		resp, err := (&kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}).RequestWith(ctx, conn)
		if err != nil {
			return err
		}
		if len(resp.Topics[0].Partitions) == 0 {
			return fmt.Errorf("broker %d does not know topic %s", b.ID, topic)
		}
		for _, p := range resp.Topics[0].Partitions {
			if !check(p) {
				return fmt.Errorf("broker %d has %s-%d with leader %d, replicas %v and ISR %v", b.ID, topic, p.Partition, p.Leader, p.Replicas, p.ISR)
			}
		}
		return nil
	})
}
