package harness

import (
	"cmp"
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
)

// SimConfig fills in what config leaves open so that simulated brokers belong
// to q. They send ten heartbeats a second, so that tests need not wait.
func (q *Quorum) SimConfig(config simbroker.Config) simbroker.Config {
	config.ClusterID = cmp.Or(config.ClusterID, q.ClusterID)
	config.HeartbeatInterval = cmp.Or(config.HeartbeatInterval, 100*time.Millisecond)
	if config.Voters == nil && config.Bootstrap == nil {
		config.Voters = q.Voters
	}
	if config.Dialer.Dial == nil {
		config.Dialer.Dial = q.config.Dialer.Dial
	}
	return config
}

// StartSimBrokers returns unfenced simulated brokers that end with the test, and
// fail it if a controller broke the protocol.
func StartSimBrokers(t testing.TB, q *Quorum, count int, config simbroker.Config, racks ...string) simbroker.Fleet {
	t.Helper()
	fleet, err := simbroker.NewFleet(count, q.SimConfig(config), racks...)
	Check(t, err)
	t.Cleanup(func() {
		fleet.Kill()
		Check(t, fleet.Fault())
	})
	Check(t, fleet.Start(Context(t)))
	return fleet
}

// Context returns a context that ends with the test, or after Patience.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

// CatchUp waits until the brokers have applied all that the leader had
// published when it was called.
func CatchUp(ctx context.Context, leader kmsg.Requestor, brokers ...*simbroker.Broker) error {
	log, err := client.DescribeQuorum(ctx, leader)
	if err != nil {
		return err
	}
	return simbroker.Fleet(brokers).Await(ctx, func(s simbroker.Status) bool { return s.Applied >= log.HighWatermark-1 })
}
