package preflight

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/security/auth"
)

// tolerableLag is how long a voter may have been behind its leader before it is named.
const tolerableLag = 10 * time.Second

// answer is what one voter made of a DescribeQuorum.
type answer struct {
	voter
	log kmsg.DescribeQuorumResponseTopicPartition
	err error
}

// askQuorum logs in to each voter as controllerd's nodes will log in to each other,
// which tries their certificates and passwords against our own TLS and SASL.
func (c *checker) askQuorum(ctx context.Context, timeout time.Duration) {
	l := c.cfg.Listeners[0]
	login, err := auth.NewPeerClient(c.cfg.Properties, auth.Listener{Name: l.Name, Protocol: l.Protocol}, hclog.NewNullLogger())
	if err != nil || len(c.voters) == 0 { // either is a blocker already
		c.Unchecked.Add(allElse, "the running quorum")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	answers := make([]answer, len(c.voters))
	var asking sync.WaitGroup
	for i, v := range c.voters {
		asking.Go(func() {
			answers[i] = ask(ctx, client.Dialer{Dial: login.Dial, ClientID: "controllerd-migrate-check"}, v)
		})
	}
	asking.Wait()
	c.judgeAnswers(answers)
}

func ask(ctx context.Context, dialer client.Dialer, v voter) answer {
	conn, err := dialer.Connect(ctx, v.address.String())
	if err != nil {
		return answer{voter: v, err: err}
	}
	defer conn.Close()
	log, err := client.DescribeQuorum(ctx, conn)
	return answer{v, log, err}
}

// unreachable tells a voter that is down or cut off from one that turned us away.
func (a answer) unreachable() bool {
	failure, ok := errors.AsType[*net.OpError](a.err)
	return ok && failure.Op == "dial" || errors.Is(a.err, context.DeadlineExceeded)
}

// unintelligible is how a release before 3.9 answers.
func (a answer) unintelligible() bool {
	return errors.Is(a.err, kerr.UnsupportedVersion) || errors.Is(a.err, wire.ErrMalformed)
}

func (c *checker) judgeAnswers(answers []answer) {
	// A quorum that is stopped as a whole is ready for the import.
	stopped := !slices.ContainsFunc(answers, func(a answer) bool { return !a.unreachable() })
	var leader *answer
	for _, a := range answers {
		switch {
		case a.err == nil:
			if leader == nil || a.log.LeaderEpoch > leader.log.LeaderEpoch {
				leader = &a
			}
		case errors.Is(a.err, kerr.NotLeaderForPartition):
		case stopped || a.unintelligible():
			c.Unchecked.Add(quorumNotAsked, "controller %d: %v", a.id, a.err)
		case a.unreachable():
			c.Blockers.Add(voterDown, "controller %d: %v", a.id, a.err)
		default:
			c.Blockers.Add(peerLoginFails, "controller %d: %v", a.id, a.err)
		}
	}
	if leader != nil {
		c.judgeQuorum(leader.log)
	} else if !stopped {
		c.Unchecked.Add(quorumNotAsked, "no controller answered as the leader")
	}
}

func (c *checker) judgeQuorum(log kmsg.DescribeQuorumResponseTopicPartition) {
	var ids []int32
	var now int64 // by the leader's clock: it is always caught up
	for _, v := range log.CurrentVoters {
		ids, now = append(ids, v.ReplicaID), max(now, v.LastCaughtUpTimestamp)
	}
	c.compareVoters("the running quorum", ids)
	for _, v := range log.CurrentVoters {
		if v.LogEndOffset < log.HighWatermark && now-v.LastCaughtUpTimestamp > tolerableLag.Milliseconds() {
			c.Warnings.Add(voterBehind, "controller %d is at offset %d of %d", v.ReplicaID, v.LogEndOffset, log.HighWatermark)
		}
	}
}
