package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/brokers"
	"github.com/controllerd/controllerd/internal/rules/core"
)

func allocateProducerIDs() api {
	return define(terms{needs: kmsg.ACLOperationClusterAction, forwarded: true},
		func(c *call, req *kmsg.AllocateProducerIDsRequest, resp *kmsg.AllocateProducerIDsResponse) error {
			return c.write(func(_ *core.Core, d *metadata.Draft) { brokers.AllocateProducerIDs(d, req, resp) })
		},
		func(_ *kmsg.AllocateProducerIDsRequest, resp *kmsg.AllocateProducerIDsResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}
