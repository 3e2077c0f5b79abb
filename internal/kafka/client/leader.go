package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/wire"
)

// probeTimeout bounds a probe whose packets vanish, so that a controller that
// comes back is dialled afresh.
const probeTimeout = 5 * time.Second

var errReplaced = errors.New("another controller has taken over")

// leadership is the time during which one controller is taken for the leader.
type leadership struct {
	address string
	epoch   int32
	doubted atomic.Bool // a request failed there: ask around before the next
	lasts   context.Context
	end     context.CancelFunc
}

// claim is a controller's word that it leads, or the reason why it gave none.
type claim struct {
	address string
	epoch   int32
	err     error
}

// Leader returns the address that requests go to, and waits until there is one.
func (q *Quorum) Leader(ctx context.Context) (string, error) {
	leader, err := q.find(ctx)
	if err != nil {
		return "", err
	}
	return leader.address, nil
}

func (q *Quorum) find(ctx context.Context) (*leadership, error) {
	if leader := q.leader.Load(); leader != nil && !leader.doubted.Load() {
		return leader, nil
	}
	select {
	case q.searching <- struct{}{}:
		defer func() { <-q.searching }()
	case <-ctx.Done():
		return nil, fmt.Errorf("no leader was found among %v: %w", q.addresses, context.Cause(ctx))
	}
	if leader := q.leader.Load(); leader != nil && !leader.doubted.Load() {
		return leader, nil
	}
	found := q.search(ctx, time.Now(), func(claim) bool { return true })
	if found.err != nil {
		return nil, found.err
	}
	return q.adopt(found), nil
}

// watch runs while a request to leader is overdue. It gives way to find as soon
// as leader is doubted, since that search accepts more answers.
func (q *Quorum) watch(ctx context.Context, leader *leadership) {
	select {
	case q.searching <- struct{}{}:
		defer func() { <-q.searching }()
	case <-ctx.Done():
		return
	}
	if q.leader.Load() != leader {
		return
	}
	// Most overdue requests are merely large, so probe at the pace of an old search.
	const headStart = 500 * time.Millisecond
	found := q.search(ctx, time.Now().Add(-headStart), func(c claim) bool { return c.epoch > leader.epoch || leader.doubted.Load() })
	if found.err == nil {
		q.adopt(found)
	}
}

// adopt is called with q.searching held.
func (q *Quorum) adopt(found claim) *leadership {
	old := q.leader.Load()
	if old != nil && old.address == found.address {
		old.epoch = found.epoch
		old.doubted.Store(false)
		return old
	}
	next := &leadership{address: found.address, epoch: found.epoch}
	next.lasts, next.end = context.WithCancel(q.open)
	q.leader.Store(next)
	if old != nil {
		old.end()
	}
	return next
}

// search probes all controllers side by side until one makes an acceptable claim.
func (q *Quorum) search(ctx context.Context, start time.Time, accept func(claim) bool) claim {
	ctx, cancel := context.WithCancel(ctx)
	var probes sync.WaitGroup
	defer probes.Wait()
	defer cancel()
	defer context.AfterFunc(q.open, cancel)()

	claims := make(chan claim)
	for _, address := range q.addresses {
		probes.Go(func() { q.keepProbing(ctx, start, address, claims) })
	}
	last := errors.New("no controller has answered")
	for {
		select {
		case c := <-claims:
			if c.err == nil && accept(c) {
				return c
			}
			if c.err != nil && ctx.Err() == nil {
				last = fmt.Errorf("%s: %w", c.address, c.err)
			}
		case <-ctx.Done():
			return claim{err: fmt.Errorf("no leader was found among %v: %w; last: %s", q.addresses, context.Cause(ctx), last.Error())}
		}
	}
}

func (q *Quorum) keepProbing(ctx context.Context, start time.Time, address string, claims chan<- claim) {
	for {
		select {
		case claims <- q.probe(ctx, address):
		case <-ctx.Done():
		}
		if !pause(ctx, start) {
			return
		}
	}
}

// probe sends DescribeQuorum, which only the leader answers.
func (q *Quorum) probe(ctx context.Context, address string) claim {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	c := claim{address: address}
	c.err = q.pool.with(ctx, address, func(ctx context.Context, conn *Conn) error {
		log, err := DescribeQuorum(ctx, conn)
		c.epoch = log.LeaderEpoch
		return err
	})
	return c
}

// DescribeQuorum asks for the state of the metadata log.
func DescribeQuorum(ctx context.Context, to kmsg.Requestor) (log kmsg.DescribeQuorumResponseTopicPartition, err error) {
	req := kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{
		{Topic: wire.MetadataTopic, Partitions: make([]kmsg.DescribeQuorumRequestTopicPartition, 1)},
	}}
	resp, err := req.RequestWith(ctx, to)
	switch {
	case err != nil:
		return log, err
	case resp.ErrorCode != 0:
		return log, kerr.ErrorForCode(resp.ErrorCode)
	case len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1:
		return log, fmt.Errorf("%w: DescribeQuorum does not describe exactly one log", wire.ErrMalformed)
	}
	log = resp.Topics[0].Partitions[0]
	return log, kerr.ErrorForCode(log.ErrorCode)
}
