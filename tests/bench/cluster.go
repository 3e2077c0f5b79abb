package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/dev/stockkafka"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/harness"
)

const (
	usualBrokers = 6
	// clusterLifetime ends a workload that hangs. A soak comes on top.
	clusterLifetime = 30 * time.Minute
)

// layout is what a workload needs of its cluster.
type layout struct {
	brokers     int
	partitions  int                // how many it will hold, which sets KRaft's heap
	watchFences bool               // costs one broker a walk over every record
	properties  harness.Properties // of the controllers
	advertise   func(id int32, address string) (string, error)
}

// cluster is three controllers under light simulated brokers.
type cluster struct {
	*trial
	quorum     *harness.Quorum
	client     *client.Quorum
	fleet      simbroker.Fleet
	heartbeats sampler
	fences     fenceCounter
	names      atomic.Int64
}

// withCluster lends use a new cluster, and removes it afterwards.
func (t *trial) withCluster(ctx context.Context, l layout, use func(context.Context, *cluster) error) error {
	ctx, cancel := context.WithTimeout(ctx, clusterLifetime+t.soak)
	defer cancel()
	dir, err := os.MkdirTemp(t.dir, "bench")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	c := &cluster{trial: t}
	if c.quorum, err = harness.NewQuorum(dir, t.quorumConfig(l)); err != nil {
		return err
	}
	defer c.quorum.Kill()
	c.client = c.quorum.Client()
	defer c.client.Close()
	defer func() { c.fleet.Kill() }()

	if err = c.start(ctx, l); err == nil {
		err = use(ctx, c)
	}
	if err = errors.Join(err, c.fleet.Fault()); err != nil {
		for _, n := range c.quorum.Nodes {
			err = fmt.Errorf("%w\nthe output of %s ends:\n%s", err, n.Name, n.LogTail(8))
		}
	}
	return err
}

func (t *trial) quorumConfig(l layout) harness.QuorumConfig {
	if t.system == controllerd {
		return harness.QuorumConfig{Properties: t.properties.With(l.properties), Advertise: l.advertise}
	}
	const partitionsPerGiB = 250_000
	heap := cmp.Or(t.kraftHeap, fmt.Sprintf("%dG", 1+max(l.partitions-1, 0)/partitionsPerGiB))
	config := harness.QuorumConfig{KRaft: harness.LatestKafka, JVM: stockkafka.ProductionJVM(heap), Advertise: l.advertise}
	config.Properties = l.properties
	if t.system == kraftNoLinger {
		config.Properties = l.properties.With(harness.Properties{"controller.quorum.append.linger.ms": "0"})
	}
	return config
}

func (c *cluster) start(ctx context.Context, l layout) error {
	ctx, cancel := context.WithTimeout(ctx, harness.Patience)
	defer cancel()
	if err := c.quorum.Start(ctx); err != nil {
		return err
	}
	for i := range l.brokers {
		if _, err := c.addBroker(i == 0 && l.watchFences); err != nil {
			return err
		}
	}
	return c.fleet.Start(ctx)
}

// addBroker returns a stopped broker, which will dial past any proxy.
func (c *cluster) addBroker(watchFences bool) (*simbroker.Broker, error) {
	config := simbroker.Config{
		ID: int32(len(c.fleet) + 1), ClusterID: c.quorum.ClusterID, Voters: c.quorum.Voters,
		Light: true, HeartbeatInterval: c.heartbeat, OnHeartbeat: c.heartbeats.add,
	}
	direct := map[string]string{}
	for _, n := range c.quorum.Nodes {
		direct[c.quorum.Voters[n.ID]] = n.Address
	}
	config.Dialer.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", cmp.Or(direct[address], address))
	}
	if watchFences {
		config.OnRecord = c.fences.see
	}
	b, err := simbroker.New(config)
	if err == nil {
		c.fleet = append(c.fleet, b)
	}
	return b, err
}

func (c *cluster) newName() string { return fmt.Sprint("topic-", c.names.Add(1)) }

// write commits one small change. If its topic exists, an attempt whose answer
// was lost has committed it.
func (c *cluster) write(ctx context.Context, to kmsg.Requestor) error {
	if err := harness.CreateTopics(ctx, to, 1, 1, c.newName()); !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	return nil
}

// dialLeader returns a bare connection that ends with ctx. Steady load uses
// these, so an election fails its workload instead of blurring a figure.
func (c *cluster) dialLeader(ctx context.Context) (*client.Conn, error) {
	if _, err := client.DescribeQuorum(ctx, c.client); err != nil {
		return nil, err
	}
	address, err := c.client.Leader(ctx)
	if err != nil {
		return nil, err
	}
	return dial(ctx, address)
}

func dial(ctx context.Context, address string) (*client.Conn, error) {
	conn, err := client.Dialer{ClientID: "bench"}.Connect(ctx, address)
	if err == nil {
		context.AfterFunc(ctx, conn.Close)
	}
	return conn, err
}

func (c *cluster) leaderEpoch(ctx context.Context) (int32, error) {
	log, err := client.DescribeQuorum(ctx, c.client)
	return log.LeaderEpoch, err
}

// inOrder runs steps until one fails.
func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func repeat(times int, do func() error) error {
	for range times {
		if err := do(); err != nil {
			return err
		}
	}
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
