package experiment

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/client"
	"github.com/controllerd/controllerd/tests/chaos/history"
)

const (
	operationTimeout = time.Second
	// A name is retired early, because checking it costs twice as much with each
	// operation that has no answer.
	operationsPerName = 60
	unansweredCost    = 10
)

// names hands out the one topic name that all clients fight over.
type names struct {
	mu           sync.Mutex
	serial, used int
}

// next also returns the name that it has retired, if any.
func (n *names) next() (name, retired string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.used++
	if n.used > operationsPerName {
		retired = fmt.Sprint("admin-", n.serial)
		n.serial, n.used = n.serial+1, 0
	}
	return fmt.Sprint("admin-", n.serial), retired
}

func (n *names) unanswered() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.used += unansweredCost
}

// operate is one client. It has its own idea of who leads, so it talks to
// deposed leaders too.
func (a *admin) operate(ctx context.Context, id int, random *rand.Rand) {
	quorum := client.NewQuorum(a.quorum.throughLines(a.security.dial(operator)), a.quorum.Addresses())
	defer quorum.Close()
	verbs := []history.Verb{history.Create, history.Create, history.Delete, history.Grow, history.Try}
	for sleep(ctx, time.Duration(random.Int64N(int64(2*a.pause)))) {
		name, retired := a.names.next()
		if retired != "" {
			a.perform(ctx, quorum, history.Operation{Client: id, Verb: history.Delete, Topic: retired})
		}
		a.perform(ctx, quorum, history.Operation{Client: id, Verb: pickOne(random, verbs...), Topic: name, Partitions: 1 + random.Int32N(4)})
	}
}

// perform sends an operation once, and records it unless it surely did nothing.
func (a *admin) perform(ctx context.Context, quorum *client.Quorum, op history.Operation) {
	ctx, cancel := context.WithTimeout(ctx, operationTimeout)
	defer cancel()
	var matters bool
	_ = quorum.Try(ctx, func(ctx context.Context, conn *client.Conn) error {
		op.Call = a.now()
		code, err := send(ctx, conn, &op)
		op.Return = a.now()
		if err == nil && code == kerr.NotController.Code {
			err = kerr.NotController
		}
		if denied(code) && a.Secure {
			a.record(func(h *history.History) { h.Access.WronglyDenied++ })
		}
		op.Outcome, matters = outcomeOf(code)
		if err != nil {
			op.Outcome, matters = history.Unknown, op.Verb != history.Try
			a.names.unanswered()
		}
		return err
	})
	if matters {
		a.record(func(h *history.History) { h.Operations = append(h.Operations, op) })
	}
}

// outcomeOf does not know the refusals that depend on which brokers are up.
func outcomeOf(code int16) (outcome history.Outcome, known bool) {
	outcome, known = map[int16]history.Outcome{
		0:                                 history.Done,
		kerr.TopicAlreadyExists.Code:      history.Exists,
		kerr.UnknownTopicOrPartition.Code: history.Missing,
		kerr.InvalidPartitions.Code:       history.TooFew,
	}[code]
	return outcome, known
}

func send(ctx context.Context, conn *client.Conn, op *history.Operation) (code int16, err error) {
	resp, err := conn.Request(ctx, requestFor(op))
	switch resp := resp.(type) {
	case *kmsg.CreateTopicsResponse:
		code, op.ID = resp.Topics[0].ErrorCode, resp.Topics[0].TopicID
	case *kmsg.DeleteTopicsResponse:
		code, op.ID = resp.Topics[0].ErrorCode, resp.Topics[0].TopicID
	case *kmsg.CreatePartitionsResponse:
		code = resp.Topics[0].ErrorCode
	}
	return code, err
}

func requestFor(op *history.Operation) kmsg.Request {
	switch op.Verb {
	case history.Create:
		topic := kmsg.CreateTopicsRequestTopic{Topic: op.Topic, NumPartitions: op.Partitions, ReplicationFactor: 2}
		return &kmsg.CreateTopicsRequest{Topics: []kmsg.CreateTopicsRequestTopic{topic}}
	case history.Delete:
		return &kmsg.DeleteTopicsRequest{Topics: []kmsg.DeleteTopicsRequestTopic{{Topic: &op.Topic}}}
	default:
		topic := kmsg.CreatePartitionsRequestTopic{Topic: op.Topic, Count: op.Partitions}
		return &kmsg.CreatePartitionsRequest{ValidateOnly: op.Verb == history.Try, Topics: []kmsg.CreatePartitionsRequestTopic{topic}}
	}
}
