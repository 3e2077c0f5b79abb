package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/brokers"
	"github.com/controllerd/controllerd/internal/rules/core"
)

func assignReplicasToDirs() api {
	return define(terms{needs: kmsg.ACLOperationClusterAction},
		func(c *call, req *kmsg.AssignReplicasToDirsRequest, resp *kmsg.AssignReplicasToDirsResponse) error {
			decide := brokers.AssignDirs(req, resp)
			return c.submit(func(rules *core.Core, d *metadata.Draft) bool { return decide(rules.Brokers, d) })
		},
		func(_ *kmsg.AssignReplicasToDirsRequest, resp *kmsg.AssignReplicasToDirsResponse, err error) {
			resp.ErrorCode = request.Code(err)
		})
}
