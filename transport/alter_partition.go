package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/controller"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/protocol"
)

func alterPartition() api {
	return define(terms{min: 2, max: 3, needs: kmsg.ACLOperationClusterAction},
		func(c *call, req *kmsg.AlterPartitionRequest, resp *kmsg.AlterPartitionResponse) error {
			return c.write(func(l *controller.Leader, d *metadata.Draft) { l.ISR.AlterPartition(d, req, resp) })
		},
		func(_ *kmsg.AlterPartitionRequest, resp *kmsg.AlterPartitionResponse, err error) {
			resp.ErrorCode = protocol.Code(err)
		})
}
