package transport

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/rules/registration"
)

const (
	brokerEndpoints     = 1
	controllerEndpoints = 2
)

// DescribeCluster is how tools with --bootstrap-controller find the leader.
// Any node answers it.
func describeCluster() api {
	return define(terms{max: 2, needs: kmsg.ACLOperationAlter}, serveDescribeCluster,
		func(_ *kmsg.DescribeClusterRequest, resp *kmsg.DescribeClusterResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
		})
}

func serveDescribeCluster(c *call, req *kmsg.DescribeClusterRequest, resp *kmsg.DescribeClusterResponse) error {
	switch {
	case req.Version == 0:
		return request.Refuse(kerr.InvalidRequest, "This is a controller, and version 0 of the request can ask only for brokers.")
	case req.EndpointType == brokerEndpoints:
		return request.Refuse(kerr.MismatchedEndpointType, "This is a controller, and the request is meant for a broker.")
	case req.EndpointType != controllerEndpoints:
		return request.Refuse(kerr.UnsupportedEndpointType, "Endpoint type %d does not exist.", req.EndpointType)
	}
	_, _ = c.leader() // to name the winner of an election that is under way
	leader, _, _ := c.raft().Leader()
	resp.EndpointType, resp.ClusterID, resp.ControllerID = controllerEndpoints, c.raft().ClusterID(), -1
	resp.Brokers = registration.Describe(c.state(), c.controller().Quorum(nil).Members, c.listener)
	if slices.ContainsFunc(resp.Brokers, func(node kmsg.DescribeClusterResponseBroker) bool { return node.NodeID == leader }) {
		resp.ControllerID = leader
	}
	if req.IncludeClusterAuthorizedOperations {
		resp.ClusterAuthorizedOperations = c.clusterRights()
	}
	return nil
}

// clusterRights returns a bit for each operation that the caller may do on the cluster.
func (c *call) clusterRights() (bits int32) {
	for _, op := range []kmsg.ACLOperation{
		kmsg.ACLOperationCreate, kmsg.ACLOperationAlter, kmsg.ACLOperationDescribe, kmsg.ACLOperationClusterAction,
		kmsg.ACLOperationDescribeConfigs, kmsg.ACLOperationAlterConfigs, kmsg.ACLOperationIdempotentWrite,
	} {
		if c.May(op, kmsg.ACLResourceTypeCluster, request.ClusterResource) {
			bits |= 1 << op
		}
	}
	return bits
}
