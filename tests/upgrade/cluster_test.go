//go:build upgrade

package upgrade

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/child"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/harness"
)

// build is the path of a controllerd binary.
type build string

func builds(t *testing.T) (released, current build) {
	path, err := harness.Binary()
	harness.Check(t, err)
	return build(harness.Released(t)), build(path)
}

// try runs a command, and returns its standard output. Its error holds the rest.
func (b build) try(ctx context.Context, args ...string) (string, error) {
	var output, complaint strings.Builder
	command := exec.CommandContext(ctx, string(b), args...)
	command.Stdout, command.Stderr = &output, &complaint
	if err := child.Run(command); err != nil {
		return output.String(), fmt.Errorf("%s %s: %w: %s%s", b, strings.Join(args, " "), err, &complaint, &output)
	}
	return output.String(), nil
}

func (b build) run(t *testing.T, args ...string) string {
	t.Helper()
	output, err := b.try(harness.Context(t), args...)
	harness.Check(t, err)
	return output
}

// cluster is a quorum whose nodes may run different builds, and its brokers.
type cluster struct {
	*harness.Quorum
	t       *testing.T
	client  *client.Quorum
	brokers simbroker.Fleet

	mu           sync.Mutex
	acknowledged []string // topics
}

// startCluster founds a quorum with a node of each of the builds.
func startCluster(t *testing.T, founders ...build) *cluster {
	c := prepareCluster(t, harness.QuorumConfig{}, founders...)
	harness.Check(t, c.Start(t.Context()))
	c.brokers = harness.StartSimBrokers(t, c.Quorum, 3, simbroker.Config{})
	return c
}

func prepareCluster(t *testing.T, config harness.QuorumConfig, founders ...build) *cluster {
	config.Size, config.Properties = len(founders), harness.Properties{"metadata.max.retention.bytes": "262144"}
	q := harness.PrepareQuorum(t, config)
	for i, b := range founders {
		q.Nodes[i].Binary = string(b)
	}
	c := &cluster{Quorum: q, t: t, client: q.Client()}
	t.Cleanup(c.client.Close)
	return c
}

// command adds the quorum's addresses to a command line.
func (c *cluster) command(args ...string) []string {
	return slices.Concat(args, []string{"--bootstrap-controller", strings.Join(c.Addresses(), ",")})
}

func (c *cluster) written() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.acknowledged)
}

// load creates topics until it is stopped, and notes those that were acknowledged.
func (c *cluster) load() (stop func()) {
	ctx, cancel := context.WithCancel(c.t.Context())
	var writer sync.WaitGroup
	writer.Go(func() {
		client := c.Client()
		defer client.Close()
		for i := 0; ctx.Err() == nil; i++ {
			name := fmt.Sprint("load-", i)
			if harness.CreateTopics(ctx, client, 1, 2, name) == nil {
				c.mu.Lock()
				c.acknowledged = append(c.acknowledged, name)
				c.mu.Unlock()
			}
			time.Sleep(10 * time.Millisecond)
		}
	})
	stop = func() {
		cancel()
		writer.Wait()
	}
	c.t.Cleanup(stop)
	return stop
}

// checkWrites waits for the load to write once more, and then looks for all its writes.
func (c *cluster) checkWrites() {
	c.t.Helper()
	before := len(c.written())
	harness.Eventually(c.t, func(context.Context) error {
		if len(c.written()) == before {
			return errors.New("no write is acknowledged")
		}
		return nil
	})
	c.mustHave(c.written())
}

// mustHave fails unless the leader and every broker know the topics.
func (c *cluster) mustHave(topics []string) {
	c.t.Helper()
	harness.Eventually(c.t, func(ctx context.Context) error { return harness.CatchUp(ctx, c.client, c.brokers...) })
	req := kmsg.CreateTopicsRequest{ValidateOnly: true, TimeoutMillis: 60_000}
	for _, name := range topics {
		req.Topics = append(req.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: 1})
	}
	resp, err := req.RequestWith(harness.Context(c.t), c.client)
	harness.Check(c.t, err)
	if len(resp.Topics) != len(topics) {
		c.t.Fatalf("the leader answers for %d of %d topics", len(resp.Topics), len(topics))
	}
	for _, topic := range resp.Topics {
		if topic.ErrorCode != kerr.TopicAlreadyExists.Code {
			c.t.Fatalf("topic %s was acknowledged, and creating it again gives %v", topic.Topic, kerr.ErrorForCode(topic.ErrorCode))
		}
	}
	harness.Eventually(c.t, func(context.Context) error { // records that were held may still be on their way
		for _, b := range c.brokers {
			for _, name := range topics {
				if _, known := b.Topic(name); !known {
					return fmt.Errorf("topic %s was acknowledged, and broker %d lacks it", name, b.ID())
				}
			}
		}
		return nil
	})
}

// swap restarts a node with a build, and waits until the quorum is whole again.
func (c *cluster) swap(n *harness.Node, b build) {
	c.t.Helper()
	harness.Check(c.t, n.RestartWith(c.t.Context(), string(b)))
	harness.Eventually(c.t, func(ctx context.Context) error {
		var q adminapi.Quorum
		if err := get(ctx, n, "/v1/quorum", &q); err != nil {
			return err
		}
		lags := func(m adminapi.Member) bool { return !m.Voter || m.Progress == nil || !m.Progress.InSync }
		if len(q.Nodes) != len(c.Nodes) || slices.ContainsFunc(q.Nodes, lags) {
			return fmt.Errorf("not every node votes and is in sync: %+v", q.Nodes)
		}
		return nil
	})
}

func get[Reply any](ctx context.Context, n *harness.Node, path string, reply *Reply) error {
	body, err := n.Get(ctx, path)
	if err != nil {
		return err
	}
	return json.Unmarshal([]byte(body), reply)
}

// lead moves the leadership to a node, with the command of the build that it runs.
func (c *cluster) lead(n *harness.Node) {
	c.t.Helper()
	harness.Eventually(c.t, func(ctx context.Context) error {
		if harness.Leader(c.t, c.Quorum) == n {
			return nil
		}
		_, err := build(n.Binary).try(ctx, c.command("quorum", "transfer", fmt.Sprint(n.ID))...)
		return errors.Join(fmt.Errorf("node %d does not lead", n.ID), err)
	})
}

// reregister shuts a broker down and starts it again, which writes every kind of record about brokers.
func (c *cluster) reregister() {
	c.t.Helper()
	harness.Check(c.t, c.brokers[0].Shutdown(harness.Context(c.t)))
	harness.Check(c.t, c.brokers[:1].Start(harness.Context(c.t)))
}

// snapshot writes until each of the nodes has taken a snapshot.
func (c *cluster) snapshot(nodes ...*harness.Node) {
	c.t.Helper()
	before := map[*harness.Node]string{}
	for _, n := range nodes {
		before[n] = c.latestSnapshot(n)
	}
	topic, round := c.written()[0], 0
	harness.Eventually(c.t, func(ctx context.Context) error {
		for range 10 {
			round++
			if err := c.writeBallast(ctx, topic, round); err != nil {
				return err
			}
		}
		for _, n := range nodes {
			if c.latestSnapshot(n) == before[n] {
				return fmt.Errorf("node %d has taken no snapshot", n.ID)
			}
		}
		return nil
	})
}

func (c *cluster) latestSnapshot(n *harness.Node) string {
	names, err := filepath.Glob(filepath.Join(n.DataDir, "controllerd", "raft", "*.snapshot"))
	harness.Check(c.t, err)
	return slices.Max(append(names, ""))
}

// writeBallast grows the log by 28 kB, and the state by nothing.
func (c *cluster) writeBallast(ctx context.Context, topic string, round int) error {
	value := strings.Repeat("0:1,", 7000) + fmt.Sprint(round, ":1")
	req := kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: "leader.replication.throttled.replicas", Value: &value}},
	}}}
	resp, err := req.RequestWith(ctx, c.client)
	if err != nil {
		return err
	}
	return harness.Fatal(kerr.ErrorForCode(resp.Resources[0].ErrorCode))
}

// mustHaveLoadedSnapshot is for a node that has just started.
func (c *cluster) mustHaveLoadedSnapshot(n *harness.Node) {
	c.t.Helper()
	loaded, err := n.Metric(harness.Context(c.t), "kafka_server_metadataloader_handleloadsnapshotcount")
	harness.Check(c.t, err)
	if loaded == 0 {
		c.t.Fatalf("node %d started without a snapshot", n.ID)
	}
}
