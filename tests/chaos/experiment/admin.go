package experiment

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/chaos/subject"
	"github.com/controllerd/controllerd/tests/harness"
)

// admin is the load that operators put on the quorum.
type admin struct {
	*run
	quorumClient *client.Quorum // over lines that are never cut
	pause        time.Duration
	names        names
	serial       atomic.Int64
}

func newAdmin(r *run) *admin {
	a := &admin{run: r, pause: 60 * time.Millisecond}
	a.quorumClient = client.NewQuorum(client.Dialer{Dial: r.security.dial(superUser)}, r.quorum.Addresses())
	switch {
	case r.Soak:
		a.pause = 4 * time.Millisecond
	case r.Kafka != "":
		a.pause = 300 * time.Millisecond // stock brokers make and remove real files
	}
	return a
}

func (a *admin) clients() []func(context.Context) {
	tasks := []func(context.Context){a.deleteMovingTopics}
	for id := range 3 {
		tasks = append(tasks, func(ctx context.Context) { a.operate(ctx, id, rand.New(rand.NewPCG(a.Seed, uint64(id)+1))) })
	}
	if a.guards != nil {
		tasks = append(tasks, a.guards.deleteProtected, a.guards.deleteByMistake)
	}
	if a.Secure {
		tasks = append(tasks, a.actAsGuest)
	}
	return tasks
}

func (a *admin) fresh(prefix string) string { return fmt.Sprint(prefix, "-", a.serial.Add(1)) }

const steadyTopic = subject.Watched + "-0"

// createLastingTopics creates those that no client deletes.
func (a *admin) createLastingTopics(ctx context.Context) error {
	const perTopic = 1000
	for left := a.Partitions; left > 0; left -= perTopic {
		if err := a.create(ctx, a.fresh("bulk"), int32(min(left, perTopic)), servingBrokers); err != nil {
			return err
		}
	}
	return a.create(ctx, steadyTopic, 6, servingBrokers)
}

// create makes sure that a topic exists, on the serving brokers from 1 up to width.
func (a *admin) create(ctx context.Context, name string, partitions, width int32, configs ...kmsg.CreateTopicsRequestTopicConfig) error {
	topic := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: -1, ReplicationFactor: -1, Configs: configs}
	for index := range partitions {
		assignment := kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: index}
		for i := range width {
			assignment.Replicas = append(assignment.Replicas, (index+i)%width+1)
		}
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, assignment)
	}
	resp, err := (&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}}).RequestWith(ctx, a.quorumClient)
	if err != nil {
		return err
	}
	if _, known := outcomeOf(resp.Topics[0].ErrorCode); !known {
		return fmt.Errorf("create %s: error code %d", name, resp.Topics[0].ErrorCode)
	}
	return nil
}

// remove deletes a topic that may not exist.
func (a *admin) remove(ctx context.Context, name string) {
	_ = harness.DeleteTopics(ctx, a.quorumClient, name)
}

// deleteMovingTopics makes deletions that a reassignment holds up.
func (a *admin) deleteMovingTopics(ctx context.Context) {
	for sleep(ctx, 10*a.pause) {
		name := a.fresh("moving")
		move := kmsg.AlterPartitionAssignmentsRequest{AllowReplicationFactorChange: true}
		move.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{
			{Topic: name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Replicas: []int32{2, 3}}}},
		}
		if a.create(ctx, name, 2, 2) == nil {
			_, _ = move.RequestWith(ctx, a.quorumClient) // without it the deletion is an ordinary one
		}
		a.remove(ctx, name)
	}
}

// spanEntries creates and deletes a topic that is too large for one entry.
func (a *admin) spanEntries(ctx context.Context) {
	name, partitions := a.fresh("large"), int32(200)
	switch {
	case a.Kafka != "":
		partitions = 80
	case !a.small():
		partitions = 20_000 // enough to be prepared over several turns
	}
	_ = a.create(ctx, name, partitions, 1) // a fault is meant to cut it short
	a.remove(ctx, name)
}

// fillLog brings the next snapshot nearer.
func (a *admin) fillLog(ctx context.Context) { a.remove(ctx, a.addBallast(ctx)) }

// addBallast creates a topic with a large config, no faster than the observer reads.
func (a *admin) addBallast(ctx context.Context) (name string) {
	name = a.fresh("ballast")
	ballast := topicConfig("leader.replication.throttled.replicas", throttledReplicas)
	if a.create(ctx, name, 1, servingBrokers, ballast) == nil {
		a.observer.await(ctx, func(simbroker.Status) bool {
			_, seen := a.observer.Topic(name)
			return seen
		})
	}
	return name
}

var throttledReplicas = func() string {
	var items []string
	for partition := range 4000 {
		items = append(items, fmt.Sprint(partition, ":1"))
	}
	return strings.Join(items, ",")
}()
