package experiment

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

// writer shows whether the quorum commits. No fault cuts its lines.
type writer struct {
	recorder     *recorder
	quorumClient *client.Quorum
	serial       atomic.Int64
	leader       atomic.Int32 // that last acknowledged a write
}

// run always has a write under way, but for short pauses.
func (w *writer) run(ctx context.Context) {
	for sleep(ctx, 50*time.Millisecond) {
		w.recorder.record(func(h *history.History) { h.Writes = append(h.Writes, history.Write{Sent: w.recorder.now()}) })
		leader, err := w.commit(ctx)
		for err != nil {
			if !sleep(ctx, 10*time.Millisecond) {
				return
			}
			leader, err = w.commit(ctx)
		}
		w.recorder.record(func(h *history.History) {
			last := &h.Writes[len(h.Writes)-1]
			last.Acknowledged, last.Leader = w.recorder.now(), leader
		})
	}
}

// commit gives a topic's config a value that it has never had, and returns the node that acknowledged it.
func (w *writer) commit(ctx context.Context) (leader int32, err error) {
	err = w.quorumClient.Do(ctx, func(ctx context.Context, conn *client.Conn) error {
		log, err := client.DescribeQuorum(ctx, conn)
		if errors.Is(err, kerr.NotLeaderForPartition) {
			return kerr.NotController // which has the client look for the leader
		}
		if err != nil {
			return err
		}
		leader = log.LeaderID
		resp, err := w.nextChange().RequestWith(ctx, conn)
		if err != nil {
			return err
		}
		return kerr.ErrorForCode(resp.Resources[0].ErrorCode)
	})
	if err == nil {
		w.leader.Store(leader)
	}
	return leader, err
}

func (w *writer) nextChange() *kmsg.IncrementalAlterConfigsRequest {
	return configChange(steadyTopic, "retention.bytes", fmt.Sprint(1<<30+w.serial.Add(1)))
}

func configChange(topic, name, value string) *kmsg.IncrementalAlterConfigsRequest {
	return &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic,
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: name, Value: &value}},
	}}}
}

// watchReadiness asks each node for /readyz, as a kubelet would.
func (q *quorum) watchReadiness(ctx context.Context) {
	var watchers []func(context.Context)
	for _, n := range q.nodes {
		watchers = append(watchers, func(ctx context.Context) {
			for sleep(ctx, history.ReadyInterval) {
				q.askIfReady(ctx, n)
			}
		})
	}
	together(ctx, watchers...)
}

func (q *quorum) askIfReady(ctx context.Context, n *node) {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	asked := q.recorder.now()
	if _, err := n.Get(ctx, "/readyz"); err != nil {
		return
	}
	q.recorder.record(func(h *history.History) {
		h.Ready = append(h.Ready, history.Ready{Node: n.ID, Asked: asked, Answered: q.recorder.now()})
	})
}
