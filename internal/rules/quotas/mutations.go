package quotas

import (
	"maps"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Client is who spends a quota.
type Client struct{ User, ClientID string }

// Mutations holds a token bucket for each client that has lately created or
// deleted partitions. It belongs to the writer's goroutine, and a new leader
// starts with every bucket full.
type Mutations struct {
	window  time.Duration
	buckets map[metadata.QuotaEntity]*bucket
	pruneAt int // the number of buckets at which the full ones are dropped
}

// NewMutations returns buckets that each hold what their rate yields in a window.
func NewMutations(window time.Duration) *Mutations {
	return &Mutations{window: window, buckets: map[metadata.QuotaEntity]*bucket{}}
}

// Account is one request's use of its client's quota.
type Account struct {
	Client
	// Strict refuses a client that is in debt. Versions of a request that
	// cannot report that are only delayed.
	Strict bool
	// Throttle is how long the client should stay away after this request.
	Throttle time.Duration
}

// Charge takes partitions from an account, at the time of the draft. The charge
// that overdraws a bucket passes, so that no topic is too large to be created.
func (m *Mutations) Charge(s *metadata.State, a *Account, partitions int) error {
	owner, rate, limited := quotaOf(s, a.Client)
	if !limited {
		return nil
	}
	b := m.bucket(owner, rate, s.Time)
	if a.Strict && b.tokens < 0 {
		a.Throttle = b.debt()
		return request.Refuse(kerr.ThrottlingQuotaExceeded,
			"The quota of %g partitions a second is spent for the next %v.", rate, a.Throttle)
	}
	b.tokens -= float64(partitions)
	if !a.Strict {
		a.Throttle = b.debt()
	}
	return nil
}

// quotaOf finds the most specific quota that covers a client. Its bucket is
// shared by the clients that agree in the parts which the quota names.
func quotaOf(s *metadata.State, c Client) (owner metadata.QuotaEntity, rate float64, ok bool) {
	if !s.HasQuotas() {
		return owner, 0, false
	}
	user, clientID := metadata.QuotaNamed(c.User), metadata.QuotaNamed(c.ClientID)
	for _, u := range []metadata.QuotaName{user, metadata.QuotaDefault(), {}} {
		for _, id := range []metadata.QuotaName{clientID, metadata.QuotaDefault(), {}} {
			if rate, ok = s.Quota(metadata.QuotaEntity{User: u, ClientID: id}, mutationRate); !ok {
				continue
			}
			if u.Present() {
				owner.User = user
			}
			if id.Present() {
				owner.ClientID = clientID
			}
			return owner, rate, true
		}
	}
	return owner, 0, false
}

func (m *Mutations) bucket(owner metadata.QuotaEntity, rate float64, now int64) *bucket {
	b := m.buckets[owner]
	if b == nil {
		m.prune(now)
		b = &bucket{tokens: math.Inf(1), at: now}
		m.buckets[owner] = b
	}
	b.rate = rate
	b.refill(now, m.window)
	return b
}

// prune keeps clients that make up ids from filling the leader's memory.
func (m *Mutations) prune(now int64) {
	if len(m.buckets) >= m.pruneAt {
		maps.DeleteFunc(m.buckets, func(_ metadata.QuotaEntity, b *bucket) bool { return b.refill(now, m.window) })
		m.pruneAt = 2*len(m.buckets) + 64
	}
}

type bucket struct {
	tokens float64
	rate   float64 // tokens a second
	at     int64   // of the last refill, in Unix ms
}

func (b *bucket) refill(now int64, window time.Duration) (full bool) {
	capacity := b.rate * window.Seconds()
	b.tokens, b.at = min(capacity, b.tokens+b.rate*float64(max(0, now-b.at))/1000), now
	return b.tokens == capacity
}

// debt is the time until the bucket is no longer overdrawn, as far as a
// response can say it.
func (b *bucket) debt() time.Duration {
	return time.Duration(min(math.Round(max(0, -b.tokens)/b.rate*1000), math.MaxInt32)) * time.Millisecond
}
