package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

func createPartitions() api {
	return define(terms{max: 3, forwarded: true, audited: true}, serveCreatePartitions,
		func(req *kmsg.CreatePartitionsRequest, resp *kmsg.CreatePartitionsResponse, err error) {
			code, message := request.Outcome(err)
			for _, topic := range req.Topics {
				resp.Topics = append(resp.Topics, kmsg.CreatePartitionsResponseTopic{
					Topic: topic.Topic, ErrorCode: code, ErrorMessage: message,
				})
			}
		})
}

func serveCreatePartitions(c *call, req *kmsg.CreatePartitionsRequest, resp *kmsg.CreatePartitionsResponse) error {
	decide := topics.CreatePartitions(c, req, resp)
	if err := c.submit(func(rules *core.Core, d *metadata.Draft) bool { return decide(rules.Topics, d) }); err != nil {
		return err
	}
	for _, result := range resp.Topics {
		if !req.ValidateOnly || result.ErrorCode != 0 {
			c.audit(result.Topic, result.ErrorCode)
		}
	}
	return nil
}
