package harness

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// requestTimeoutMillis leaves giving up to the caller's context.
const requestTimeoutMillis = 600_000

// CreateTopics creates topics of one shape in one request. The first refusal is
// returned as its kerr value.
func CreateTopics(ctx context.Context, to kmsg.Requestor, partitions int32, replicas int16, names ...string) error {
	req := kmsg.CreateTopicsRequest{TimeoutMillis: requestTimeoutMillis, Topics: make([]kmsg.CreateTopicsRequestTopic, len(names))}
	for i, name := range names {
		req.Topics[i] = kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas}
	}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	for _, topic := range resp.Topics {
		if topic.ErrorCode != 0 {
			return refusal("create", &topic.Topic, topic.ErrorCode, topic.ErrorMessage)
		}
	}
	return answeredAll(len(resp.Topics), len(names))
}

// DeleteTopics deletes topics in one request. The first refusal is returned as
// its kerr value.
func DeleteTopics(ctx context.Context, to kmsg.Requestor, names ...string) error {
	req := kmsg.DeleteTopicsRequest{TimeoutMillis: requestTimeoutMillis, TopicNames: names}
	req.Topics = make([]kmsg.DeleteTopicsRequestTopic, len(names))
	for i := range names {
		req.Topics[i].Topic = &names[i]
	}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return err
	}
	for _, topic := range resp.Topics {
		if topic.ErrorCode != 0 {
			return refusal("delete", topic.Topic, topic.ErrorCode, topic.ErrorMessage)
		}
	}
	return answeredAll(len(resp.Topics), len(names))
}

func refusal(verb string, topic *string, code int16, message *string) error {
	text := func(s *string) string {
		if s == nil {
			return ""
		}
		return *s
	}
	return fmt.Errorf("%s topic %q: %w %s", verb, text(topic), kerr.ErrorForCode(code), text(message))
}

func answeredAll(answers, topics int) error {
	if answers != topics {
		return fmt.Errorf("got %d answers for %d topics", answers, topics)
	}
	return nil
}
