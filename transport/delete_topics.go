package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/deletion"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
)

func deleteTopics() api {
	return define(terms{max: 6, forwarded: true, audited: true}, serveDeleteTopics,
		func(req *kmsg.DeleteTopicsRequest, resp *kmsg.DeleteTopicsResponse, err error) {
			code, message := request.Outcome(err)
			for _, name := range req.TopicNames {
				resp.Topics = append(resp.Topics, kmsg.DeleteTopicsResponseTopic{Topic: &name, ErrorCode: code, ErrorMessage: message})
			}
			for _, t := range req.Topics {
				resp.Topics = append(resp.Topics, kmsg.DeleteTopicsResponseTopic{
					Topic: t.Topic, TopicID: t.TopicID, ErrorCode: code, ErrorMessage: message,
				})
			}
		})
}

func serveDeleteTopics(c *call, req *kmsg.DeleteTopicsRequest, resp *kmsg.DeleteTopicsResponse) error {
	decide := deletion.DeleteTopics(c, req, resp)
	if err := c.submit(func(rules *core.Core, d *metadata.Draft) bool { return decide(rules.Deletions, d) }); err != nil {
		return err
	}
	for _, result := range resp.Topics {
		if result.Topic != nil {
			c.audit(*result.Topic, result.ErrorCode)
		} else {
			c.audit(uuid.UUID(result.TopicID).String(), result.ErrorCode)
		}
	}
	return nil
}
