package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
)

func brokerHeartbeat() api {
	return define(terms{max: 2, needs: kmsg.ACLOperationClusterAction},
		func(c *call, req *kmsg.BrokerHeartbeatRequest, resp *kmsg.BrokerHeartbeatResponse) error {
			c.server.absentees.heard(req.BrokerID)
			leader, err := c.leader()
			if err != nil {
				return err
			}
			if err := leader.Hear(req, resp); err != nil || resp.ErrorCode != 0 {
				return err
			}
			c.server.config.Contacts.Heard(&c.link, metadata.BrokerID(req.BrokerID), req.BrokerEpoch, c.origin.Addr)
			return nil
		},
		func(_ *kmsg.BrokerHeartbeatRequest, resp *kmsg.BrokerHeartbeatResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}
