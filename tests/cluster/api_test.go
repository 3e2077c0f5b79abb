package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/dev/simbroker"
	"github.com/controllerd/controllerd/tests/harness"
)

func getView[View any](ctx context.Context, n *harness.Node, path string) (view View, err error) {
	body, err := n.Get(ctx, path)
	if err != nil {
		return view, err
	}
	return view, json.Unmarshal([]byte(body), &view)
}

// awaitView polls a view until it is as wanted.
func awaitView[View any](t *testing.T, n *harness.Node, path string, wanted func(View) bool) (view View) {
	t.Helper()
	harness.Eventually(t, func(ctx context.Context) (err error) {
		if view, err = getView[View](ctx, n, path); err != nil || wanted(view) {
			return err
		}
		text, _ := json.Marshal(view)
		return fmt.Errorf("%s is %.2000s", path, text)
	})
	return view
}

// allPages reads a list two items at a time, from each node in turn.
func allPages[T any](t *testing.T, q *harness.Quorum, path string) (items []T) {
	t.Helper()
	for i, cursor := 0, ""; ; i++ {
		page, err := getView[adminapi.Page[T]](t.Context(), q.Nodes[i%len(q.Nodes)], path+"limit=2&cursor="+url.QueryEscape(cursor))
		harness.Check(t, err)
		if len(page.Items) > 2 {
			t.Fatalf("%s gave %d items for a limit of 2", path, len(page.Items))
		}
		items, cursor = append(items, page.Items...), page.NextCursor
		if cursor == "" {
			return items
		}
	}
}

func TestHTTPAPI(t *testing.T) {
	t.Parallel()
	ctx, q := harness.Context(t), harness.StartQuorum(t, harness.QuorumConfig{})
	brokers := harness.StartSimBrokers(t, q, 3, simbroker.Config{})
	client := q.Client()
	defer client.Close()
	harness.Check(t, harness.CreateTopics(ctx, client, 5, 3, append(harness.Names("old", 5), "Orders", "orders.eu", "inactive", "reorder")...))
	harness.Check(t, harness.CreateTopics(ctx, client, 1, 1, harness.Names("moving", 3)...))
	harness.Check(t, brokers[2].Shutdown(ctx))
	stopped := brokers[2].ID()
	move := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	for _, name := range harness.Names("moving", 3) {
		move.Topics = append(move.Topics, kmsg.AlterPartitionAssignmentsRequestTopic{
			Topic: name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{
				{Replicas: []int32{brokers[0].ID(), brokers[1].ID(), stopped}},
			},
		})
	}
	_, err := move.RequestWith(ctx, client)
	harness.Check(t, err)
	harness.Check(t, harness.DeleteTopics(ctx, client, append(harness.Names("old", 5), harness.Names("moving", 3)...)...))
	harness.AwaitGauges(t, q, "0/0/8/34")
	leader := harness.Leader(t, q)
	follower := q.Nodes[(slices.Index(q.Nodes, leader)+1)%3]

	t.Run("a follower shows what only the leader knows", func(t *testing.T) {
		awaitView(t, follower, "/v1/quorum", func(v adminapi.Quorum) bool {
			return len(v.Nodes) == 3 && !slices.ContainsFunc(v.Nodes, func(m adminapi.Member) bool {
				return m.Release == "" || m.Progress == nil || !m.Progress.InSync
			})
		})
		awaitView(t, follower, "/v1/brokers", func(v adminapi.Brokers) bool {
			b := v.Items[0]
			return b.Session != nil && b.Session.Serving && b.Fetch != nil && b.Fetch.Lag == 0 && v.Items[2].State == adminapi.BrokerFenced
		})
		awaitView(t, follower, "/v1/isr", func(v adminapi.ISR) bool { return v.Batching != nil && v.Batching.IntervalMs == 5000 })
	})

	t.Run("cursors suit every node", func(t *testing.T) {
		var names []string
		for _, topic := range allPages[adminapi.Topic](t, q, "/v1/topics?search=ORDER&") {
			names = append(names, topic.Name)
		}
		if want := []string{"Orders", "orders.eu", "reorder"}; !slices.Equal(names, want) {
			t.Errorf("the search found %v, want %v", names, want)
		}
		for path, want := range map[string]int{
			"/v1/brokers?": 3, "/v1/deletions?": 8, "/v1/deletions?topic=old-3&": 1, "/v1/reassignments?": 3, "/v1/topics/inactive/partitions?": 5,
		} {
			if got := len(allPages[json.RawMessage](t, q, path)); got != want {
				t.Errorf("%s has %d items, want %d", path, got, want)
			}
		}
	})

	t.Run("blockers are named", func(t *testing.T) {
		awaitView(t, follower, "/v1/deletions?limit=1", func(v adminapi.Deletions) bool {
			return slices.Contains(v.Blockers, deletion.Blocker{Broker: stopped, Reason: deletion.BrokerFenced, Topics: 5, Replicas: 25})
		})
		awaitView(t, follower, "/v1/reassignments", func(v adminapi.Reassignments) bool {
			return slices.ContainsFunc(v.Items, func(m adminapi.Reassignment) bool {
				return m.HoldsDeletion && slices.Contains(m.Waits, adminapi.MoveWait{Broker: stopped, Reason: adminapi.MoveFenced})
			})
		})
		awaitView(t, follower, "/v1/topics/Orders/partitions", func(v adminapi.Partitions) bool {
			return v.Topic.Replicas["OfflineReplica"] == 5 && v.Topic.UnderReplicatedPartitions == 5
		})
	})

	t.Run("bad requests say why", func(t *testing.T) {
		page, err := getView[adminapi.Topics](ctx, follower, "/v1/topics?limit=1")
		harness.Check(t, err)
		for path, want := range map[string]string{
			"/v1/topics?limit=0":                            "400 Bad Request: from 1 to 1000",
			"/v1/topics?limit=-1":                           "400 Bad Request: from 1 to 1000",
			"/v1/topics?limit=1001":                         "400 Bad Request: from 1 to 1000",
			"/v1/topics?limit=ten":                          "400 Bad Request: from 1 to 1000",
			"/v1/topics?limit=1&limit=2":                    "400 Bad Request: more than once",
			"/v1/topics?name=x":                             "400 Bad Request: takes limit, cursor, search",
			"/v1/topics?search=%zz":                         "400 Bad Request: malformed",
			"/v1/topics?search=" + strings.Repeat("x", 250): "400 Bad Request: 249",
			"/v1/topics?cursor=x":                           "400 Bad Request: next_cursor",
			"/v1/brokers?cursor=" + page.NextCursor:         "400 Bad Request: a page of brokers",
			"/v1/topics/old-0/partitions":                   "404 Not Found: no topic",
			"/v1/nothing":                                   "404 Not Found: no such endpoint",
		} {
			status, text, _ := strings.Cut(want, ": ")
			if body, err := follower.Get(ctx, path); err == nil || !strings.Contains(err.Error(), status) || !strings.Contains(body, text) {
				t.Errorf("%s: got %v, want %s with %q", path, err, status, text)
			}
		}
	})

	t.Run("completed deletions are remembered", func(t *testing.T) {
		harness.Check(t, brokers[2].Start())
		harness.AwaitGauges(t, q, "0/0/3/9")
		history := allPages[adminapi.CompletedDeletion](t, q, "/v1/deletions/history?")
		if len(history) != 5 || history[0].RequestedBy != "User:ANONYMOUS" {
			t.Errorf("the history is %+v", history)
		}
	})

	t.Run("a node without a quorum says so", func(t *testing.T) {
		q.Kill()
		harness.Check(t, follower.Start(ctx))
		awaitView(t, follower, "/v1/status", func(v adminapi.Status) bool { return !v.Ready && v.Reason != "" && v.Cluster == nil })
		awaitView(t, follower, "/v1/quorum", func(v adminapi.Quorum) bool { return len(v.Nodes) == 3 && v.LeaderError != "" })
		if _, err := follower.Get(ctx, "/v1/deletions"); err == nil || !strings.Contains(err.Error(), "503") {
			t.Errorf("got %v, want 503", err)
		}
	})
}
