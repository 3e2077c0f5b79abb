package cluster

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/metadata/metadatatest"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
	"github.com/controllerd/controllerd/tests/harness"
)

// creationQueue implements core.Log and core.Queue for requests that create a topic each.
type creationQueue struct {
	state   *metadata.State
	waiting []core.Request
	sent    int
}

func (q *creationQueue) State() *metadata.State { return q.state }
func (q *creationQueue) Urgent() []core.Request { return nil }

func (q *creationQueue) Commit(d *metadata.Draft) (err error) {
	q.state, _, err = d.Finish()
	return err
}

func (q *creationQueue) Next(int) (r core.Request) {
	if len(q.waiting) > 0 {
		r, q.waiting = q.waiting[0], q.waiting[1:]
	}
	return r
}

func (q *creationQueue) create(partitions int32) {
	q.sent++
	topic := kmsg.CreateTopicsRequestTopic{Topic: fmt.Sprint("t", q.sent), NumPartitions: partitions, ReplicationFactor: 1}
	req := &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	q.waiting = append(q.waiting, creationRequest(topics.CreateTopics(request.Trusted("test"), req, new(kmsg.CreateTopicsResponse))))
}

type creationRequest topics.Job

func (r creationRequest) Decide(c *core.Core, d *metadata.Draft) bool { return r(c.Topics, d) }
func (creationRequest) Answer(error)                                  {}

func TestASmallWriteWaitsForOneLargeTopicAtMost(t *testing.T) {
	t.Parallel()
	const large = 60_000
	schema, err := configdef.New(nil)
	harness.Check(t, err)
	settings := core.Settings{Schema: schema, Limits: metadata.DefaultLimits(), SessionTimeout: time.Hour, UncleanInterval: time.Hour}
	shared := core.NewShared(settings, func(string) hclog.Logger { return hclog.NewNullLogger() })
	cluster, now := metadatatest.New(t), time.Now()
	cluster.Publish(&kraft.RegisterBroker{BrokerID: 1})
	c, q := core.New(shared, "", cluster.State, now, rand.NewChaCha8([32]byte{})), &creationQueue{state: cluster.State}
	for range 3 {
		q.create(large)
	}
	var created []int
	for range 6 {
		q.create(1)
		before := q.state.Counts.Partitions
		_, err := c.Turn(q, q, func() time.Time { return now })
		harness.Check(t, err)
		created = append(created, q.state.Counts.Partitions-before)
	}
	if want := []int{1, large + 1, 1, large + 1, 1, large + 1}; !slices.Equal(created, want) {
		t.Errorf("the turns created %v partitions, want %v", created, want)
	}
}
