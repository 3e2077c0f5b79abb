package cli

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

// load creates topics all through a test, by way of brokers that are never
// restarted: one with static voters, and one with bootstrap servers.
type load struct {
	t       *testing.T
	brokers simbroker.Fleet
	epochs  []int64
	created atomic.Int64
	stop    func() error
}

func startLoad(t *testing.T, q *harness.Quorum) *load {
	l := &load{t: t, brokers: harness.StartSimBrokers(t, q, 1, simbroker.Config{ID: 1})}
	l.brokers = append(l.brokers, harness.StartSimBrokers(t, q, 1, simbroker.Config{ID: 2, Bootstrap: q.Addresses()})...)
	for _, b := range l.brokers {
		l.epochs = append(l.epochs, b.Status().Epoch)
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- l.run(ctx) }()
	l.stop = func() error { cancel(); return <-ended }
	return l
}

func (l *load) run(ctx context.Context) error {
	for ticks := time.Tick(10 * time.Millisecond); ; <-ticks {
		n := l.created.Load()
		err := harness.CreateTopics(ctx, l.brokers[n%2], 1, 2, fmt.Sprint("load-", n))
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil && !errors.Is(err, kerr.TopicAlreadyExists): // an answer may be lost with its leader
			l.t.Error(err)
			return err
		}
		l.created.Add(1)
	}
}

// flows waits for a write through each broker that began after the call.
func (l *load) flows() {
	l.t.Helper()
	want := l.created.Load() + 3
	harness.Eventually(l.t, func(context.Context) error {
		if got := l.created.Load(); l.t.Failed() {
			return harness.Fatal(errors.New("the load has failed"))
		} else if got < want {
			return fmt.Errorf("writes are stuck at %d", got)
		}
		return nil
	})
}

// finish checks that every acknowledged topic has reached every broker, in its first registration.
func (l *load) finish() {
	l.t.Helper()
	l.flows()
	harness.Check(l.t, l.stop())
	for i, b := range l.brokers {
		harness.Eventually(l.t, func(context.Context) error {
			for _, name := range harness.Names("load", int(l.created.Load())) {
				if _, found := b.Topic(name); !found {
					return fmt.Errorf("broker %d lacks %s", b.ID(), name)
				}
			}
			return nil
		})
		if status := b.Status(); status.Epoch != l.epochs[i] || status.Fenced {
			l.t.Errorf("broker %d began in epoch %d, and is now %+v", b.ID(), l.epochs[i], status)
		}
	}
}
