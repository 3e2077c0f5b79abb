package transport

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

func electLeaders() api {
	return define(terms{max: 2, needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveElectLeaders,
		func(req *kmsg.ElectLeadersRequest, resp *kmsg.ElectLeadersResponse, err error) {
			code, message := request.Outcome(err)
			resp.ErrorCode = code
			for _, topic := range req.Topics {
				results := kmsg.ElectLeadersResponseTopic{Topic: topic.Topic}
				for _, index := range topic.Partitions {
					results.Partitions = append(results.Partitions,
						kmsg.ElectLeadersResponseTopicPartition{Partition: index, ErrorCode: code, ErrorMessage: message})
				}
				resp.Topics = append(resp.Topics, results)
			}
		})
}

func serveElectLeaders(c *call, req *kmsg.ElectLeadersRequest, resp *kmsg.ElectLeadersResponse) error {
	if req.ElectionType != 0 && req.ElectionType != 1 {
		return request.Refuse(kerr.InvalidRequest, "Election type %d does not exist.", req.ElectionType)
	}
	decide := topics.ElectLeaders(c.server.config.Rules.Machine, req, resp)
	if err := c.submit(func(_ *core.Core, d *metadata.Draft) bool { return decide(d) }); err != nil {
		return err
	}
	if req.Topics == nil {
		c.audit("all partitions", 0)
		return nil
	}
	for _, topic := range resp.Topics {
		for _, result := range topic.Partitions {
			c.audit(fmt.Sprintf("%s-%d", topic.Topic, result.Partition), result.ErrorCode)
		}
	}
	return nil
}
