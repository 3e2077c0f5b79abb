package console

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/cli"
	"github.com/controllerd/controllerd/internal/kafka/request"
)

// requestTimeoutMillis leaves giving up to the caller's context.
const requestTimeoutMillis = 600_000

// Outcome is what became of one topic of a request.
type Outcome struct {
	Topic string `json:"topic"`
	Error string `json:"error,omitempty"` // Kafka's name for it

	summary string
}

// Outcomes are those of a whole request.
type Outcomes []Outcome

// Draw tells of the successes. The failures are in the request's error.
func (outcomes Outcomes) Draw(page *cli.Page) {
	for _, o := range outcomes {
		if o.Error == "" {
			page.Linef("%s", o.summary)
		}
	}
}

func (outcomes *Outcomes) add(topic, summary string, code int16, message *string) error {
	kind := kerr.TypedErrorForCode(code)
	if kind == nil {
		*outcomes = append(*outcomes, Outcome{Topic: topic, summary: summary})
		return nil
	}
	*outcomes = append(*outcomes, Outcome{Topic: topic, Error: kind.Message})
	if message == nil {
		message = &kind.Description
	}
	return request.Refuse(kind, "%s: %s", cli.Text(topic), cli.Text(*message))
}

// CreateTopics creates topics of one shape. Its error joins the refusals.
func CreateTopics(
	ctx context.Context, to kmsg.Requestor, shape kmsg.CreateTopicsRequestTopic, names ...string,
) (outcomes Outcomes, err error) {
	req := kmsg.CreateTopicsRequest{TimeoutMillis: requestTimeoutMillis}
	for _, shape.Topic = range names {
		req.Topics = append(req.Topics, shape)
	}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return nil, err
	}
	var refusals []error
	for _, t := range resp.Topics {
		summary := "Created " + t.Topic
		if t.NumPartitions > 0 { // only those who may describe a topic are told
			summary += fmt.Sprintf(", with %s of %s", cli.Count(t.NumPartitions, "partition"), cli.Count(int(t.ReplicationFactor), "replica"))
		}
		refusals = append(refusals, outcomes.add(t.Topic, summary+".", t.ErrorCode, t.ErrorMessage))
	}
	return outcomes, errors.Join(refusals...)
}

// DeleteTopics begins the deletion of topics. Its error joins the refusals.
func DeleteTopics(ctx context.Context, to kmsg.Requestor, names ...string) (outcomes Outcomes, err error) {
	req := kmsg.DeleteTopicsRequest{TimeoutMillis: requestTimeoutMillis}
	for _, name := range names {
		req.Topics = append(req.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	resp, err := req.RequestWith(ctx, to)
	if err != nil {
		return nil, err
	}
	var refusals []error
	for _, t := range resp.Topics {
		if t.Topic == nil {
			t.Topic = new("")
		}
		refusals = append(refusals, outcomes.add(*t.Topic, "Deleting "+*t.Topic+".", t.ErrorCode, t.ErrorMessage))
	}
	return outcomes, errors.Join(refusals...)
}
