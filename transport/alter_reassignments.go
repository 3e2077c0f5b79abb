package transport

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

func alterReassignments() api {
	return define(terms{max: 1, needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveAlterReassignments,
		func(req *kmsg.AlterPartitionAssignmentsRequest, resp *kmsg.AlterPartitionAssignmentsResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
			for _, topic := range req.Topics {
				results := kmsg.AlterPartitionAssignmentsResponseTopic{Topic: topic.Topic}
				for _, ask := range topic.Partitions {
					results.Partitions = append(results.Partitions,
						kmsg.AlterPartitionAssignmentsResponseTopicPartition{Partition: ask.Partition, ErrorCode: resp.ErrorCode})
				}
				resp.Topics = append(resp.Topics, results)
			}
		})
}

func serveAlterReassignments(c *call, req *kmsg.AlterPartitionAssignmentsRequest, resp *kmsg.AlterPartitionAssignmentsResponse) error {
	decide := topics.AlterReassignments(c, req, resp)
	if err := c.submit(func(rules *core.Core, d *metadata.Draft) bool { return decide(rules.Topics, d) }); err != nil {
		return err
	}
	for _, topic := range resp.Topics {
		for _, result := range topic.Partitions {
			c.audit(fmt.Sprintf("%s-%d", topic.Topic, result.Partition), result.ErrorCode)
		}
	}
	return nil
}
