package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/brokers"
	"github.com/controllerd/controllerd/internal/controller"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/protocol"
)

func allocateProducerIDs() api {
	return define(terms{needs: kmsg.ACLOperationClusterAction, forwarded: true},
		func(c *call, req *kmsg.AllocateProducerIDsRequest, resp *kmsg.AllocateProducerIDsResponse) error {
			return c.write(func(_ *controller.Leader, d *metadata.Draft) { brokers.AllocateProducerIDs(d, req, resp) })
		},
		func(_ *kmsg.AllocateProducerIDsRequest, resp *kmsg.AllocateProducerIDsResponse, err error) {
			resp.ErrorCode = protocol.Code(err)
		})
}
