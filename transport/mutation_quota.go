package transport

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/quotas"
)

// maxDelay bounds how long a throttled connection, which may be dead, is kept.
const maxDelay = 10 * time.Minute

// firstStrictVersion is where each request learned THROTTLING_QUOTA_EXCEEDED.
var firstStrictVersion = map[kmsg.Key]int16{kmsg.CreateTopics: 6, kmsg.DeleteTopics: 5, kmsg.CreatePartitions: 3}

// mutationQuota is a call's use of its client's quota.
type mutationQuota struct {
	quotas.Account
	// Set while the writer runs the call's job.
	buckets *quotas.Mutations
	state   *metadata.State
}

// metered lets a job call Charge.
func (c *call) metered(job core.Job) core.Job {
	return func(rules *core.Core, d *metadata.Draft) bool {
		c.quota.buckets, c.quota.state = rules.Mutations, &d.State
		defer func() { c.quota.buckets, c.quota.state = nil, nil }()
		return job(rules, d)
	}
}

// Charge implements request.Caller. Operator commands have no quota.
func (c *call) Charge(partitions int) error {
	first, limited := firstStrictVersion[c.header.Key]
	if !limited {
		return nil
	}
	q := &c.quota
	q.User, q.ClientID, q.Strict = c.origin.Principal.Name, c.header.ClientID, c.header.Version >= first
	return q.buckets.Charge(q.state, &q.Account, partitions)
}

func (q *mutationQuota) report(resp kmsg.Response) {
	if throttled, ok := resp.(kmsg.SetThrottleResponse); ok && q.Throttle > 0 {
		throttled.SetThrottle(int32(q.Throttle.Milliseconds()))
	}
}

// wait holds back a throttled client's next request. An Envelope is never held:
// the broker does that to its own client, by the time in the response.
func (q *mutationQuota) wait(ctx context.Context) {
	if q.Throttle > 0 {
		select {
		case <-time.After(min(q.Throttle, maxDelay)):
		case <-ctx.Done():
		}
	}
}
