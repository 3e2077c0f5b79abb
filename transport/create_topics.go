package transport

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/wire"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

// CreateTopics comes in an Envelope from clients, and bare from a broker that
// creates an internal topic.
func createTopics() api {
	return define(terms{max: 7, forwarded: true, audited: true}, serveCreateTopics,
		func(req *kmsg.CreateTopicsRequest, resp *kmsg.CreateTopicsResponse, err error) {
			resp.Topics = slices.Grow(resp.Topics, len(req.Topics))
			for _, topic := range req.Topics {
				result := kmsg.NewCreateTopicsResponseTopic()
				result.Topic = topic.Topic
				result.ErrorCode, result.ErrorMessage = request.Outcome(err)
				resp.Topics = append(resp.Topics, result)
			}
		})
}

func serveCreateTopics(c *call, req *kmsg.CreateTopicsRequest, resp *kmsg.CreateTopicsResponse) error {
	decide := topics.CreateTopics(c, req, resp)
	if err := c.submit(func(rules *core.Core, d *metadata.Draft) bool { return decide(rules.Topics, d) }); err != nil {
		return err
	}
	for _, result := range resp.Topics {
		if !req.ValidateOnly || result.ErrorCode != 0 {
			c.audit(result.Topic, result.ErrorCode)
		}
	}
	if req.Version >= 5 {
		attachConfigs(c, req, resp)
	}
	return nil
}

// attachConfigs adds each new topic's configuration, which is some 60 times the size of its part of the request.
func attachConfigs(c *call, req *kmsg.CreateTopicsRequest, resp *kmsg.CreateTopicsResponse) {
	const fewTopics = 16
	shared := c.server.config.Rules
	results := topics.WithConfigs(c.state(), shared.Schema, shared.NodeID, c.pinned(), req, resp.Topics)
	if len(resp.Topics) > fewTopics {
		c.streamMade(func() (wire.Stream, error) { return wire.StreamCreatedTopics(c.header, resp, results) })
	} else {
		resp.Topics = slices.Collect(results)
	}
}
