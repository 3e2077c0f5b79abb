package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/adminapi"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/raftnode"
)

// finalize raises the format. The entry that commits it is the first of the new
// format, so every node learns of it at the same position.
func (c Config) finalize(ctx context.Context, caller request.Caller, _ adminapi.None) (result adminapi.Finalized, refusal error) {
	asked := time.Now()
	if err := c.do(ctx, core.Barrier); err != nil {
		return result, err
	}
	c.awaitAnswers(ctx, asked)
	err := c.do(ctx, core.Once(func(rules *core.Core, d *metadata.Draft) {
		result = adminapi.Finalized{From: int(d.Format), To: int(metadata.NewestFormat)}
		if d.Format == metadata.NewestFormat {
			return
		}
		refusal = c.checkMembers(asked)
		if refusal == nil {
			d.Format = metadata.NewestFormat
			rules.Log.Info("raising the format, after which earlier releases cannot run in this quorum",
				"from", result.From, "to", result.To, "by", caller.Name())
		}
	}))
	return result, cmp.Or(err, refusal)
}

// awaitAnswers gives every member a moment to answer the leader after a time. One
// that has just stopped, perhaps to be rolled back, still counts as in sync.
func (c Config) awaitAnswers(ctx context.Context, after time.Time) {
	const patience, poll = 2 * time.Second, 10 * time.Millisecond
	silent := func(m raftnode.Member) bool { return m.LastContact.Before(after) }
	for deadline := time.Now().Add(patience); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(poll) {
		if !slices.ContainsFunc(c.Raft.Members(), silent) {
			return
		}
	}
}

// checkMembers refuses unless every member is known to read the newest format. One
// that is down is not, since it may be coming back with the earlier release.
func (c Config) checkMembers(asked time.Time) error {
	var obstacles []string
	for _, m := range c.Raft.Members() {
		switch {
		case m.Profile.Format < int(metadata.NewestFormat):
			obstacles = append(obstacles,
				fmt.Sprintf("node %d runs release %.40s, which reads only format %d", m.ID, m.Profile.Release, m.Profile.Format))
		case !m.InSync || m.LastContact.Before(asked):
			obstacles = append(obstacles, fmt.Sprintf("node %d is down or behind", m.ID))
		}
	}
	if len(obstacles) == 0 && c.Raft.Format() < int(metadata.NewestFormat) {
		obstacles = append(obstacles, "a node that is joining runs an earlier release")
	}
	if len(obstacles) > 0 {
		return request.Refuse(kerr.InvalidUpdateVersion, "The quorum cannot move to format %d: %s. Run this release on every node first.",
			metadata.NewestFormat, strings.Join(obstacles, "; "))
	}
	return nil
}
