package cluster

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/security/acl"
	"github.com/controllerd/controllerd/tests/harness"
)

// BenchmarkWaitBehindLargeRequests reports the longest that the creation of one
// small topic waits under each load, on the released build and on this one:
//
//	go test ./tests/cluster -run '^$' -bench WaitBehindLargeRequests -benchtime 1x
func BenchmarkWaitBehindLargeRequests(b *testing.B) {
	for _, load := range []struct {
		name    string
		prepare func(*loadedNode) (run func() error)
	}{
		{"idle", func(*loadedNode) func() error { return pause }},
		{"delete-acls", (*loadedNode).deleteACLs},
		{"many-topics", (*loadedNode).manyTopics},
		{"topics-of-50k", func(n *loadedNode) func() error { return n.fourTopics(50_000) }},
		{"topics-of-500k", func(n *loadedNode) func() error { return n.fourTopics(500_000) }},
		{"assigned-topic", (*loadedNode).assignedTopic},
		{"grow-and-delete", (*loadedNode).growAndDelete},
		{"delete-topics-of-500k", (*loadedNode).deleteFourTopics},
		{"reassign-and-elect", (*loadedNode).reassignAndElect},
		{"poll-deletions", (*loadedNode).pollDeletions},
	} {
		for _, build := range []string{"released", "current"} {
			b.Run(load.name+"/"+build, func(b *testing.B) {
				var worst time.Duration
				for range b.N {
					b.StopTimer()
					n := startLoadedNode(b, build == "released")
					run := load.prepare(n)
					b.StartTimer()
					worst = max(worst, worstWaitDuring(b, n.Node, func() { harness.Check(b, run()) }))
				}
				b.ReportMetric(float64(worst.Milliseconds()), "worst-wait-ms")
			})
		}
	}
}

func pause() error {
	time.Sleep(time.Second)
	return nil
}

// loadedNode is the leader of a quorum of three, with three brokers that follow its log.
type loadedNode struct {
	*harness.Node
	b       *testing.B
	brokers simbroker.Fleet
}

func startLoadedNode(b *testing.B, released bool) *loadedNode {
	config := harness.QuorumConfig{Properties: harness.Properties{
		"authorizer.class.name": acl.StandardAuthorizer, "super.users": "User:ANONYMOUS", "broker.session.timeout.ms": "60000",
	}}
	if released {
		config.Binary = harness.Released(b)
	}
	q := harness.StartQuorum(b, config)
	brokers := harness.StartSimBrokers(b, q, 3, simbroker.Config{Light: true})
	return &loadedNode{Node: harness.Leader(b, q), b: b, brokers: brokers}
}

// connect returns a connection of the caller's own, so that no request waits for another in the client.
func (n *loadedNode) connect() *client.Conn {
	conn, err := client.Dialer{}.Connect(n.b.Context(), n.Address)
	harness.Check(n.b, err)
	n.b.Cleanup(conn.Close)
	return conn
}

// worstWaitDuring writes on a bare connection, so an election fails the benchmark.
func worstWaitDuring(b *testing.B, leader *harness.Node, run func()) (worst time.Duration) {
	conn, err := client.Dialer{}.Connect(b.Context(), leader.Address)
	harness.Check(b, err)
	defer conn.Close()
	var writer errgroup.Group
	var ended atomic.Bool
	writer.Go(func() error {
		for i := 0; !ended.Load(); i++ {
			start := time.Now()
			if err := harness.CreateTopics(b.Context(), conn, 1, 1, fmt.Sprint("small-", i)); err != nil {
				return err
			}
			worst = max(worst, time.Since(start))
			time.Sleep(5 * time.Millisecond)
		}
		return nil
	})
	run()
	ended.Store(true)
	harness.Check(b, writer.Wait())
	return worst
}

// deleteACLs sends 1,600 exact filters at 30,000 ACLs.
func (n *loadedNode) deleteACLs() func() error {
	conn, create, remove := n.connect(), new(kmsg.CreateACLsRequest), new(kmsg.DeleteACLsRequest)
	for i, name := range harness.Names("topic", 30_000) {
		c := kmsg.CreateACLsRequestCreation{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: "User:a", Host: "*", Operation: kmsg.ACLOperationRead, PermissionType: kmsg.ACLPermissionTypeAllow,
		}
		create.Creations = append(create.Creations, c)
		if i < 1600 {
			remove.Filters = append(remove.Filters, kmsg.DeleteACLsRequestFilter{
				ResourceType: c.ResourceType, ResourceName: &name, ResourcePatternType: c.ResourcePatternType,
				Principal: &c.Principal, Host: &c.Host, Operation: c.Operation, PermissionType: c.PermissionType,
			})
		}
	}
	_, err := create.RequestWith(n.b.Context(), conn)
	harness.Check(n.b, err)
	return func() error {
		resp, err := remove.RequestWith(n.b.Context(), conn)
		if err != nil {
			return err
		}
		for _, result := range resp.Results {
			if len(result.MatchingACLs) != 1 {
				return fmt.Errorf("a filter gave %+v", result)
			}
		}
		return nil
	}
}

// manyTopics creates 30,000 topics of ten partitions in one request.
func (n *loadedNode) manyTopics() func() error {
	conn := n.connect()
	return func() error {
		return harness.CreateTopics(n.b.Context(), conn, 10, 3, harness.Names("topic", 30_000)...)
	}
}

// fourTopics creates them at once, each in a request of its own.
func (n *loadedNode) fourTopics(partitions int32) func() error {
	return n.forFourTopics(func(conn *client.Conn, name string) error {
		return harness.CreateTopics(n.b.Context(), conn, partitions, 3, name)
	})
}

func (n *loadedNode) deleteFourTopics() func() error {
	harness.Check(n.b, n.fourTopics(500_000)())
	return n.forFourTopics(func(conn *client.Conn, name string) error { return harness.DeleteTopics(n.b.Context(), conn, name) })
}

func (n *loadedNode) forFourTopics(send func(conn *client.Conn, name string) error) func() error {
	conns := []*client.Conn{n.connect(), n.connect(), n.connect(), n.connect()}
	return func() error {
		var all errgroup.Group
		for i, conn := range conns {
			all.Go(func() error { return send(conn, fmt.Sprint("large-", i)) })
		}
		return all.Wait()
	}
}

// assignedTopic names the brokers of 400,000 partitions, which is about all that fits in a request.
func (n *loadedNode) assignedTopic() func() error {
	conn, topic := n.connect(), kmsg.CreateTopicsRequestTopic{Topic: "large", NumPartitions: -1, ReplicationFactor: -1}
	for i := range int32(400_000) {
		assigned := kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: i, Replicas: []int32{1, 2, 3}}
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, assigned)
	}
	return func() error {
		resp, err := (&kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}}).RequestWith(n.b.Context(), conn)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(resp.Topics[0].ErrorCode)
	}
}

// growAndDelete takes a topic from one partition to 500,000, and then deletes it.
func (n *loadedNode) growAndDelete() func() error {
	conn, ctx := n.connect(), n.b.Context()
	harness.Check(n.b, harness.CreateTopics(ctx, conn, 1, 3, "large"))
	return func() error {
		grow := kmsg.CreatePartitionsRequest{Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "large", Count: 500_000}}}
		resp, err := grow.RequestWith(ctx, conn)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(resp.Topics[0].ErrorCode); err != nil {
			return err
		}
		return harness.DeleteTopics(ctx, conn, "large")
	}
}

// reassignAndElect puts one broker first for 200,000 partitions in one request, and has it elected in another.
func (n *loadedNode) reassignAndElect() func() error {
	const partitions = 200_000
	conn, ctx := n.connect(), n.b.Context()
	harness.Check(n.b, harness.CreateTopics(ctx, conn, partitions, 3, "large"))
	moves, elections := kmsg.AlterPartitionAssignmentsRequestTopic{Topic: "large"}, kmsg.ElectLeadersRequestTopic{Topic: "large"}
	for i := range int32(partitions) {
		moves.Partitions = append(moves.Partitions,
			kmsg.AlterPartitionAssignmentsRequestTopicPartition{Partition: i, Replicas: []int32{1, 2, 3}})
		elections.Partitions = append(elections.Partitions, i)
	}
	return func() error {
		reassign := kmsg.AlterPartitionAssignmentsRequest{Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{moves}}
		moved, err := reassign.RequestWith(ctx, conn)
		if err != nil {
			return err
		}
		if err := kerr.ErrorForCode(moved.Topics[0].Partitions[partitions-1].ErrorCode); err != nil {
			return err
		}
		elected, err := (&kmsg.ElectLeadersRequest{Topics: []kmsg.ElectLeadersRequestTopic{elections}}).RequestWith(ctx, conn)
		if err != nil {
			return err
		}
		succeeded := func(p kmsg.ElectLeadersResponseTopicPartition) bool { return p.ErrorCode == 0 }
		if !slices.ContainsFunc(elected.Topics[0].Partitions, succeeded) {
			return fmt.Errorf("no leader was elected: %+v", elected.Topics[0].Partitions[0])
		}
		return nil
	}
}

// pollDeletions has 50 clients read /v1/deletions for three seconds, with 100,000 pending.
func (n *loadedNode) pollDeletions() func() error {
	conn, ctx := n.connect(), n.b.Context()
	for _, broker := range n.brokers {
		broker.PauseAcks()
	}
	for names := range slices.Chunk(harness.Names("topic", 100_000), 5000) {
		harness.Check(n.b, harness.CreateTopics(ctx, conn, 1, 3, names...))
		harness.Check(n.b, harness.DeleteTopics(ctx, conn, names...))
	}
	return func() error {
		var all errgroup.Group
		end := time.Now().Add(3 * time.Second)
		for range 50 {
			all.Go(func() error { return n.poll(ctx, "/v1/deletions", end) })
		}
		return all.Wait()
	}
}

func (n *loadedNode) poll(ctx context.Context, path string, end time.Time) error {
	for time.Now().Before(end) {
		if _, err := n.Get(ctx, path); err != nil {
			return err
		}
	}
	return nil
}
