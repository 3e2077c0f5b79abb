package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
)

func brokerHeartbeat() api {
	return define(terms{max: 2, needs: kmsg.ACLOperationClusterAction},
		func(c *call, req *kmsg.BrokerHeartbeatRequest, resp *kmsg.BrokerHeartbeatResponse) error {
			c.server.absentees.heard(req.BrokerID)
			leader, err := c.leader()
			if err != nil {
				return err
			}
			return leader.Hear(req, resp)
		},
		func(_ *kmsg.BrokerHeartbeatRequest, resp *kmsg.BrokerHeartbeatResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}
