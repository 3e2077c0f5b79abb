package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/isr"
)

func alterPartition() api {
	return define(terms{min: 2, max: 3, needs: kmsg.ACLOperationClusterAction},
		func(c *call, req *kmsg.AlterPartitionRequest, resp *kmsg.AlterPartitionResponse) error {
			decide := isr.AlterPartition(req, resp)
			return c.submit(func(rules *core.Core, d *metadata.Draft) bool { return decide(rules.ISR, d) })
		},
		func(_ *kmsg.AlterPartitionRequest, resp *kmsg.AlterPartitionResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}
