package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/metadata"
)

const watchInterval = 250 * time.Millisecond

// WatchDeletions prints the progress of a topic's deletion, or with "" of all,
// whenever it changes. With untilDone it returns when nothing is pending, and fails if files may be left.
func WatchDeletions(ctx context.Context, s cli.Session, topic string, untilDone bool) error {
	var waitedFor []deletion.Pending
	if untilDone && topic != "" {
		var err error
		waitedFor, err = checkDeleted(ctx, s.Client, topic)
		if err != nil {
			return err
		}
	}
	var meter meter
	for {
		now, err := measureBacklog(ctx, s.Client, topic)
		if err != nil {
			return err
		}
		done := untilDone && now.Topics == 0
		if done {
			if err := checkGone(ctx, s.Client, topic, waitedFor); err != nil {
				return err
			}
		}
		if p, changed := meter.observe(now, time.Now()); changed {
			if err := s.Print(p, p.draw); err != nil {
				return err
			}
		}
		if done {
			return nil
		}
		if err := sleep(ctx, watchInterval); err != nil {
			return err
		}
	}
}

// checkDeleted keeps a topic that nobody has deleted, or a mistyped name, from passing for gone.
// It returns the name's pending deletions.
func checkDeleted(ctx context.Context, c *cli.Client, topic string) ([]deletion.Pending, error) {
	view, err := pendingDeletions(ctx, c, topic)
	if err != nil || len(view.Items) > 0 {
		return view.Items, err
	}
	if live, err := liveTopic(ctx, c, topic); err != nil || live != nil {
		return nil, cmp.Or(err, fmt.Errorf("topic %q exists, and is not being deleted", topic))
	}
	if err := checkNothingLeft(ctx, c, topic); err != nil {
		return nil, err
	}
	history, err := cli.Call(ctx, c, adminapi.HistoryCommand, adminapi.DeletionQuery{Query: adminapi.Query{Limit: 1}, Topic: topic})
	if err == nil && len(history.Items) == 0 {
		err = fmt.Errorf("there is no topic %q, and none of that name is among the last %d deletions", topic, metadata.DeletionHistorySize)
	}
	return nil, err
}

// checkGone tells deletions that have ended well from those that were withdrawn, or have left files.
func checkGone(ctx context.Context, c *cli.Client, topic string, waitedFor []deletion.Pending) error {
	if len(waitedFor) > 0 {
		live, err := liveTopic(ctx, c, topic)
		if err != nil {
			return err
		}
		if live != nil && slices.ContainsFunc(waitedFor, func(p deletion.Pending) bool { return p.TopicID == live.ID }) {
			return fmt.Errorf("topic %q has been undeleted", topic)
		}
	}
	return checkNothingLeft(ctx, c, topic)
}

// liveTopic returns nil if there is none of the name.
func liveTopic(ctx context.Context, c *cli.Client, name string) (*adminapi.Topic, error) {
	view, err := cli.Call(ctx, c, adminapi.PartitionsCommand, adminapi.PartitionQuery{Query: adminapi.Query{Limit: 1}, Topic: name})
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return nil, nil
	}
	return &view.Topic, err
}

// backlog is what remains to be deleted.
type backlog struct {
	Topics   int `json:"topics"`
	Replicas int `json:"replicas"`
	// BlockedBy names the graces, and what will not pass by itself.
	BlockedBy []string `json:"blocked_by"`
}

func (b *backlog) waitsFor(broker int32, reason deletion.Reason) {
	if wait := describeWait(broker, reason); reason != deletion.Acknowledgement && !slices.Contains(b.BlockedBy, wait) {
		b.BlockedBy = append(b.BlockedBy, wait)
	}
}

func measureBacklog(ctx context.Context, c *cli.Client, topic string) (backlog, error) {
	b := backlog{BlockedBy: []string{}}
	if topic == "" {
		view, err := cli.Call(ctx, c, adminapi.DeletionsCommand, adminapi.DeletionQuery{Query: adminapi.Query{Limit: 1}})
		b.Topics, b.Replicas = view.Gauges.Topics+view.Gauges.IneligibleTopics, view.Gauges.Replicas+view.Gauges.IneligibleReplicas
		for _, blocker := range view.Blockers {
			b.waitsFor(blocker.Broker, blocker.Reason)
		}
		if view.InGrace > 0 {
			b.BlockedBy = append(b.BlockedBy, "the grace of "+cli.Count(view.InGrace, "topic"))
		}
		return b, err
	}
	view, err := pendingDeletions(ctx, c, topic)
	for _, p := range view.Items {
		b.Topics, b.Replicas = b.Topics+1, b.Replicas+p.Replicas
		if p.Grace != nil {
			b.BlockedBy = append(b.BlockedBy, "its grace")
		}
		for _, w := range p.Waits {
			b.waitsFor(w.Broker, w.Reason)
		}
	}
	return b, err
}

// progress is one line of a watch.
type progress struct {
	At time.Time `json:"at"`
	backlog
	// ReplicasDone counts from when the watch began, or last saw no backlog.
	ReplicasDone int `json:"replicas_done"`
	// RemainingMs is nil if the backlog is blocked, or has not yet been seen to shrink.
	RemainingMs *int64 `json:"remaining_ms"`
}

func (p progress) draw(page *cli.Page) {
	at := p.At.Format(time.TimeOnly)
	if p.Topics == 0 {
		page.Linef("%s  nothing is left to delete", at)
		return
	}
	outlook := ""
	if len(p.BlockedBy) > 0 {
		outlook = ", blocked by " + cli.List(p.BlockedBy)
	} else if p.RemainingMs != nil {
		outlook = fmt.Sprintf(", about %v to go", age(*p.RemainingMs))
	}
	page.Linef("%s  %3d%%  %s of %s left%s", at, 100*p.ReplicasDone/max(1, p.ReplicasDone+p.Replicas),
		cli.Count(p.Replicas, "replica"), cli.Count(p.Topics, "topic"), outlook)
}

// meter turns readings of the backlog into progress. Its rate leaves out the
// time spent blocked, which says nothing of how fast brokers are.
type meter struct {
	last      progress
	flowing   time.Duration
	doneSince int // replicas that went while it was flowing
}

func (m *meter) observe(b backlog, now time.Time) (_ progress, changed bool) {
	last := m.last
	if last.Topics == 0 {
		*m = meter{}
	}
	gone := max(0, last.Replicas-b.Replicas)
	if last.Topics > 0 && len(last.BlockedBy) == 0 {
		m.flowing, m.doneSince = m.flowing+now.Sub(last.At), m.doneSince+gone
	}
	m.last = progress{At: now, backlog: b, ReplicasDone: m.last.ReplicasDone + gone}
	if len(b.BlockedBy) == 0 && m.doneSince > 0 {
		m.last.RemainingMs = new(m.flowing.Milliseconds() * int64(b.Replicas) / int64(m.doneSince))
	}
	return m.last, last.At.IsZero() || b.Topics != last.Topics || b.Replicas != last.Replicas || !slices.Equal(b.BlockedBy, last.BlockedBy)
}
