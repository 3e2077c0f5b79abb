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
	delay       time.Duration      // one way between them, in place of -between
}

// cluster is three controllers under light simulated brokers.
type cluster struct {
	*trial
	network    network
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
	if c.network, err = newNetwork(ctx, t.tls, cmp.Or(l.delay, t.between)); err != nil {
		return err
	}
	config, err := c.quorumConfig(l)
	if err != nil {
		return err
	}
	if c.quorum, err = harness.NewQuorum(dir, config); err != nil {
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

func (c *cluster) quorumConfig(l layout) (config harness.QuorumConfig, err error) {
	config.Properties = c.network.properties.With(l.properties)
	config.Advertise, config.Dialer.Dial = c.network.advertise, c.network.dial
	if c.system.isKRaft() {
		const partitionsPerGiB = 250_000
		heap := cmp.Or(c.kraftHeap, fmt.Sprintf("%dG", 1+max(l.partitions-1, 0)/partitionsPerGiB))
		config.KRaft, config.JVM = harness.LatestKafka, stockkafka.ProductionJVM(heap)
	} else {
		config.Properties = c.properties.With(config.Properties)
	}
	switch c.system {
	case base:
		config.Binary, err = harness.BinaryAt(c.base)
	case kraftNoLinger:
		config.Properties["controller.quorum.append.linger.ms"] = "0"
	}
	return config, err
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
	config.Dialer.Dial = func(ctx context.Context, address string) (net.Conn, error) {
		return c.network.dial(ctx, c.direct(address))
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

// direct returns the address behind a node's proxy.
func (c *cluster) direct(address string) string {
	for _, n := range c.quorum.Nodes {
		if c.quorum.Voters[n.ID] == address {
			return n.Address
		}
	}
	return address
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
	return c.dial(ctx, c.direct(address))
}

func (c *cluster) dial(ctx context.Context, address string) (*client.Conn, error) {
	conn, err := client.Dialer{ClientID: "bench", Dial: c.network.dial}.Connect(ctx, address)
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
