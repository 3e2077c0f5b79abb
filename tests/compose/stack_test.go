//go:build compose

package compose

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/harness"
)

const network = "controllerd_default"

var controllers = []string{"controller-1", "controller-2", "controller-3"}

func compose(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, "docker-compose", args...)
}

func container(service string) string { return "controllerd-" + service + "-1" }

func TestProfilesChooseTheBrokers(t *testing.T) {
	for profiles, want := range map[string]string{
		"":                "brokers",
		"--profile kafka": "kafka-1 kafka-2 kafka-3",
		"--profile simulated --profile monitoring": "brokers grafana prometheus",
		"--profile kafka --profile monitoring":     "grafana kafka-1 kafka-2 kafka-3 prometheus",
	} {
		got := strings.Fields(compose(t, append(strings.Fields(profiles), "config", "--services")...))
		wanted := append(strings.Fields(want), controllers...)
		slices.Sort(got)
		slices.Sort(wanted)
		if !slices.Equal(got, wanted) {
			t.Errorf("%q starts %v, want %v", profiles, got, wanted)
		}
	}
}

func TestDefaultStack(t *testing.T) {
	for _, service := range append(controllers, "brokers") {
		run(t, "docker", "tag", image, "controllerd-"+service) // as `up` would have built it
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(compose(t, "logs", "--tail=25"))
		}
		compose(t, "down", "--volumes", "--timeout=0")
	})
	compose(t, "up", "--detach", "--no-build", "--wait")
	awaitCluster(t, 0)
	compose(t, "exec", "-T", "controller-1", "controllerd", "topics", "create", "orders", "--partitions=6", "--replication-factor=3")

	// A paused container, like a dead host, closes no connection and refuses none.
	victim := controllers[awaitCluster(t, 1)-1]
	topics := 1 + failOver(t, "pause", victim)
	run(t, "docker", "unpause", container(victim))

	victim = controllers[awaitCluster(t, topics)-1]
	before := addressOf(t, container(victim))
	topics += failOver(t, "kill", victim)

	t.Run("one comes back under a new address, and a foreign has its old one", func(t *testing.T) {
		foreign := startContainer(t, "--network", network, "-e", "KAFKA_NODE_ID=9", "-e", "KAFKA_LISTENERS=CONTROLLER://:9093", image, "serve",
			"--standalone")
		compose(t, "up", "--detach", "--no-build", "--force-recreate", "--no-deps", victim)
		if taken := addressOf(t, foreign); taken != before {
			t.Fatalf("the foreign is at %s, not at %s", taken, before)
		}
		awaitCluster(t, topics)
	})

	t.Run("all come back in another subnet", func(t *testing.T) {
		subnet := func() string {
			return run(t, "docker", "network", "inspect", "--format", "{{(index .IPAM.Config 0).Subnet}}", network)
		}
		old := subnet()
		compose(t, "down")
		run(t, "docker", "network", "create", "--subnet", old, "taken")
		compose(t, "up", "--detach", "--no-build")
		if subnet() == old {
			t.Fatalf("the stack is in %s again", old)
		}
		awaitCluster(t, topics)
		// A deletion completes only once every broker has acknowledged it.
		compose(t, "exec", "-T", "controller-2", "controllerd", "topics", "delete", "orders")
		awaitCluster(t, topics-1)
	})
}

// awaitCluster waits until every node shows a sound cluster on its published port.
func awaitCluster(t *testing.T, topics int) (leader int32) {
	t.Helper()
	for i := range controllers {
		leader = awaitStatus(t, fmt.Sprintf("127.0.0.1:%d", 9404+i), func(s adminapi.Status) bool {
			c := s.Cluster
			return c.ActiveBrokers == 3 && c.Topics == topics && c.OfflinePartitions == 0 && c.Deletions.Topics+c.Deletions.IneligibleTopics == 0
		}).Leader
	}
	return leader
}

// failOver creates topics one after another, from before a docker command hits
// the leader until a second after. It logs the longest wait, and returns their number.
func failOver(t *testing.T, command, leader string) (topics int) {
	var longest time.Duration
	client := stackClient(t)
	defer client.Close()
	create := func() time.Duration {
		start := time.Now()
		topics++
		if err := createOnce(harness.Context(t), client, fmt.Sprint(command, "-", topics)); err != nil {
			t.Error(err)
		}
		return time.Since(start)
	}
	create() // finds the leader
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for !t.Failed() {
			longest = max(longest, create())
			select {
			case <-stop:
				return
			case <-time.After(2 * time.Millisecond):
			}
		}
	}()
	func() {
		defer func() { close(stop); <-stopped }()
		run(t, "docker", command, container(leader))
		time.Sleep(time.Second)
	}()
	t.Logf("docker %s of the leader: the slowest of %d writes took %v", command, topics, longest.Round(time.Millisecond))
	return topics
}

// createOnce allows for a request that was repeated because its answer was lost.
func createOnce(ctx context.Context, client *client.Quorum, name string) error {
	if err := harness.CreateTopics(ctx, client, 1, 3, name); !errors.Is(err, kerr.TopicAlreadyExists) {
		return err
	}
	return nil
}

// stackClient reaches the controllers from outside, where their names do not resolve.
func stackClient(t *testing.T) *client.Quorum {
	var names []string
	addresses := map[string]string{}
	for _, service := range controllers {
		names = append(names, service+":9093")
		addresses[service+":9093"] = addressOf(t, container(service)) + ":9093"
	}
	return client.NewQuorum(client.Dialer{Dial: func(ctx context.Context, name string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "tcp", addresses[name])
	}}, names)
}
