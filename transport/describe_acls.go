package transport

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/rules/security"
	"github.com/controllerd/controllerd/internal/security/acl"
)

// errNoAuthorizer keeps anyone from believing that ACLs guard this node.
var errNoAuthorizer = request.Refuse(kerr.SecurityDisabled, "The controller has no authorizer.class.name.")

// DescribeACLs comes from tools with --bootstrap-controller. Any node answers it.
func describeACLs() api {
	return define(terms{min: 1, max: 3, needs: kmsg.ACLOperationDescribe}, serveDescribeACLs,
		func(_ *kmsg.DescribeACLsRequest, resp *kmsg.DescribeACLsResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
		})
}

func serveDescribeACLs(c *call, req *kmsg.DescribeACLsRequest, resp *kmsg.DescribeACLsResponse) error {
	if !c.server.config.Authorizer.Enabled() {
		return errNoAuthorizer
	}
	if !c.raft().CaughtUp() {
		return errNotLoaded // even for a super user: an empty list would be a lie
	}
	if err := c.expectLargeReply(); err != nil {
		return err
	}
	security.DescribeACLs(c.state().ACLs, req, resp)
	streamItems(c, resp, &resp.Resources, slices.Values(resp.Resources))
	return nil
}

// aclSubject describes an ACL for the audit log.
func aclSubject(b acl.Binding) string {
	return fmt.Sprintf("%v %.300s from %.100s to %v %v:%v:%.300s",
		b.Permission, b.Principal, b.Host, b.Operation, b.ResourceType, b.PatternType, b.Name)
}
