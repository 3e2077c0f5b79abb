package harness

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/client"
)

// BrokerConfig describes stock brokers. The zero value is one broker of the
// latest release, with id 1 and static voters.
type BrokerConfig struct {
	Version    string
	Count      int
	FirstID    int32
	Bootstrap  bool          // use controller.quorum.bootstrap.servers
	Properties Properties    // laid over each broker's own
	Dialer     client.Dialer // how the harness connects to them
}

// Broker is a stock Kafka broker. Its Node gives Start, Stop, Kill, Freeze, Log
// and DataDirs, and Kafka's tools through Kafka.Run.
type Broker struct {
	*stockkafka.Node
	ID      int32
	Address string

	dialer client.Dialer
}

// Brokers is a set of stock brokers.
type Brokers []*Broker

// NewBrokers lays out brokers that belong to q, and starts nothing.
func (q *Quorum) NewBrokers(config BrokerConfig) (Brokers, error) {
	kafka, err := Kafka(cmp.Or(config.Version, LatestKafka))
	if err != nil {
		return nil, err
	}
	quorum := q.Voters.Static()
	if config.Bootstrap {
		quorum = q.Voters.Bootstrap()
	}
	brokers := make(Brokers, cmp.Or(config.Count, 1))
	for i := range brokers {
		b := &Broker{ID: cmp.Or(config.FirstID, 1) + int32(i), dialer: config.Dialer}
		if b.Address, err = FreeAddress(); err != nil {
			return nil, err
		}
		properties := stockkafka.BrokerProperties(b.ID, b.Address, len(brokers)).With(quorum).With(config.Properties)
		b.Node = kafka.NewNode(filepath.Join(q.dir, fmt.Sprintf("broker-%d", b.ID)), q.ClusterID, properties)
		brokers[i] = b
	}
	return brokers, nil
}

// AwaitReady waits until the broker serves clients and lists itself as unfenced.
func (b *Broker) AwaitReady(ctx context.Context) error { return b.awaitSeeing(ctx, Brokers{b}) }

func (b *Broker) awaitSeeing(ctx context.Context, others Brokers) error {
	return Until(ctx, func(ctx context.Context) error {
		if err := b.Exited(); err != nil {
			return Fatal(err)
		}
		return withConn(ctx, b.dialer, b.Address, func(ctx context.Context, conn *client.Conn) error {
			req := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
			resp, err := req.RequestWith(ctx, conn)
			if err != nil {
				return err
			}
			for _, other := range others {
				if !slices.ContainsFunc(resp.Brokers, func(m kmsg.MetadataResponseBroker) bool { return m.NodeID == other.ID }) {
					return fmt.Errorf("%s does not list broker %d", b.Name, other.ID)
				}
			}
			return nil
		})
	})
}

// Start starts those that are not running, and waits until each lists them all.
func (bs Brokers) Start(ctx context.Context) error {
	return allOrFirstFailure(ctx, bs, func(b *Broker, ctx context.Context) error {
		if !b.Running() {
			if err := b.Start(ctx); err != nil {
				return err
			}
		}
		return b.awaitSeeing(ctx, bs)
	})
}

// Kill kills them all. Their data stays.
func (bs Brokers) Kill() {
	for _, b := range bs {
		b.Kill()
	}
}

// Addresses returns where clients reach them.
func (bs Brokers) Addresses() (addresses []string) {
	for _, b := range bs {
		addresses = append(addresses, b.Address)
	}
	return addresses
}
