package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

// CreateTopics comes in an Envelope from clients, and bare from a broker that
// creates an internal topic.
func createTopics() api {
	return define(terms{min: 2, max: 7, forwarded: true, audited: true}, serveCreateTopics,
		func(req *kmsg.CreateTopicsRequest, resp *kmsg.CreateTopicsResponse, err error) {
			for _, topic := range req.Topics {
				result := kmsg.NewCreateTopicsResponseTopic()
				result.Topic = topic.Topic
				result.ErrorCode, result.ErrorMessage = request.Outcome(err)
				resp.Topics = append(resp.Topics, result)
			}
		})
}

func serveCreateTopics(c *call, req *kmsg.CreateTopicsRequest, resp *kmsg.CreateTopicsResponse) error {
	if err := c.write(func(rules *core.Core, d *metadata.Draft) { rules.Topics.CreateTopics(d, c, req, resp) }); err != nil {
		return err
	}
	if shared := c.server.config.Rules; req.Version >= 5 {
		topics.AddConfigs(c.state(), shared.Schema, shared.NodeID, c, req, resp)
	}
	for _, result := range resp.Topics {
		if !req.ValidateOnly || result.ErrorCode != 0 {
			c.audit(result.Topic, result.ErrorCode)
		}
	}
	return nil
}
