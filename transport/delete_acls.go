package transport

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/security"
	"github.com/controllerd/controllerd/internal/security/acl"
)

func deleteACLs() api {
	return define(terms{max: 3, needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveDeleteACLs,
		func(req *kmsg.DeleteACLsRequest, resp *kmsg.DeleteACLsResponse, err error) {
			code, message := request.Outcome(err)
			resp.Results = slices.Repeat([]kmsg.DeleteACLsResponseResult{{ErrorCode: code, ErrorMessage: message}}, len(req.Filters))
		})
}

func serveDeleteACLs(c *call, req *kmsg.DeleteACLsRequest, resp *kmsg.DeleteACLsResponse) error {
	if !c.server.config.Authorizer.Enabled() {
		return errNoAuthorizer
	}
	decide := security.DeleteACLs(req, resp)
	if err := c.submit(func(_ *core.Core, d *metadata.Draft) bool { return decide(d) }); err != nil {
		return err
	}
	for _, result := range resp.Results {
		if len(result.MatchingACLs) == 0 {
			c.audit("no ACL", result.ErrorCode)
		}
		for _, m := range result.MatchingACLs {
			c.audit(aclSubject(acl.Binding{
				ResourceType: m.ResourceType, Name: m.ResourceName, PatternType: m.ResourcePatternType,
				Principal: m.Principal, Host: m.Host, Operation: m.Operation, Permission: m.PermissionType,
			}), m.ErrorCode)
		}
	}
	return nil
}
