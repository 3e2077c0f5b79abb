package experiment

import (
	"context"
	"time"

	"github.com/controllerd/controllerd/tests/chaos/history"
	"github.com/controllerd/controllerd/tests/harness"
)

const ledgerTopic = "messages"

// stockBrokers are Kafka's own, under a producer that waits for all replicas.
type stockBrokers struct {
	*run
	brokers harness.Brokers
	ledger  harness.Ledger
}

func (s *stockBrokers) start(ctx context.Context) (err error) {
	if s.brokers != nil {
		return s.brokers.Start(ctx)
	}
	properties := s.security.brokers.With(harness.Properties{"log.segment.delete.delay.ms": "1000", "log.index.size.max.bytes": "65536"})
	if !s.ShippedTimers {
		properties = properties.With(harness.Properties{
			"broker.heartbeat.interval.ms":         "500",
			"broker.session.timeout.ms":            millis(s.timers.session),
			"replica.lag.time.max.ms":              "5000",
			"controller.quorum.request.timeout.ms": "1000",
		})
	}
	s.brokers, err = s.quorum.NewBrokers(harness.BrokerConfig{Version: s.Kafka, Count: servingBrokers, Properties: properties})
	ctx, cancel := context.WithTimeout(ctx, jvmPatience)
	defer cancel()
	if err == nil {
		err = s.brokers.Start(ctx)
	}
	if err != nil {
		return err
	}
	s.ledger.Topic = ledgerTopic
	return s.admin.create(ctx, ledgerTopic, 6, servingBrokers, topicConfig("min.insync.replicas", "2"))
}

func (s *stockBrokers) serve(ctx context.Context) {
	client, err := s.brokers.Client()
	if err != nil {
		return // then no message is acknowledged, which is a violation
	}
	context.AfterFunc(ctx, client.Close)
	for sleep(ctx, 50*time.Millisecond) {
		_ = s.ledger.Write(ctx, client, 12) // the ledger counts only those that succeed
	}
}

func (s *stockBrokers) stop(ctx context.Context, id int32, cleanly bool) {
	b := s.brokers[id-1]
	if cleanly {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		_ = b.Stop(ctx) // or else it is killed, as a supervisor would
	}
	b.Kill()
}

func (s *stockBrokers) silence(id int32) (end func()) {
	b := s.brokers[id-1]
	_ = b.Freeze() // both fail only if the broker has ended
	return func() { _ = b.Thaw() }
}

// produce waits a moment for a first write to a ledger's topic, and goes on writing until stop is called.
func (s *stockBrokers) produce(ctx context.Context, ledger *harness.Ledger) (stop func()) {
	client, err := s.brokers.Client()
	if err != nil {
		return func() {}
	}
	written := make(chan struct{}, 1)
	stopWriting := background(ctx, func(ctx context.Context) {
		for sleep(ctx, 20*time.Millisecond) {
			if ledger.Write(ctx, client, 12) == nil && len(written) == 0 {
				written <- struct{}{}
			}
		}
	})
	select {
	case <-written:
	case <-time.After(attemptTimeout):
	}
	return func() {
		client.Close()
		stopWriting()
	}
}

func (s *stockBrokers) audit(ctx context.Context, ledger *harness.Ledger) *history.Messages {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	audit, err := ledger.Audit(ctx, s.brokers)
	if err != nil {
		s.quorum.incident("read the messages: " + err.Error())
	}
	return new(history.Messages(audit))
}

func (s *stockBrokers) finish(ctx context.Context) {
	messages := s.audit(ctx, &s.ledger)
	s.record(func(h *history.History) {
		h.Messages = messages
		h.Activity.Active = []history.ActiveTopic{{Name: ledgerTopic}} // it holds records, so it is safe however long writes pause
	})
}

func (s *stockBrokers) kill() { s.brokers.Kill() }
