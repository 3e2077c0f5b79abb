package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/topics"
)

func listReassignments() api {
	return define(terms{needs: kmsg.ACLOperationDescribe, forwarded: true},
		func(c *call, req *kmsg.ListPartitionReassignmentsRequest, resp *kmsg.ListPartitionReassignmentsResponse) error {
			// The empty write proves that the state is the latest.
			if err := c.write(func(*core.Core, *metadata.Draft) {}); err != nil {
				return err
			}
			if err := c.expectLargeReply(); err != nil {
				return err
			}
			topics.ListReassignments(c.state(), req, resp)
			return nil
		},
		func(req *kmsg.ListPartitionReassignmentsRequest, resp *kmsg.ListPartitionReassignmentsResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
			for _, topic := range req.Topics {
				listed := kmsg.ListPartitionReassignmentsResponseTopic{Topic: topic.Topic}
				for _, index := range topic.Partitions {
					listed.Partitions = append(listed.Partitions, kmsg.ListPartitionReassignmentsResponseTopicPartition{Partition: index})
				}
				resp.Topics = append(resp.Topics, listed)
			}
		})
}
