package transport

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/security"
)

func createACLs() api {
	return define(terms{max: 3, needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveCreateACLs,
		func(req *kmsg.CreateACLsRequest, resp *kmsg.CreateACLsResponse, err error) {
			code, message := request.Outcome(err)
			resp.Results = slices.Repeat([]kmsg.CreateACLsResponseResult{{ErrorCode: code, ErrorMessage: message}}, len(req.Creations))
		})
}

func serveCreateACLs(c *call, req *kmsg.CreateACLsRequest, resp *kmsg.CreateACLsResponse) error {
	if !c.server.config.Authorizer.Enabled() {
		return errNoAuthorizer
	}
	decide := security.CreateACLs(req, resp)
	if err := c.submit(func(rules *core.Core, d *metadata.Draft) bool { return decide(d, rules.Random) }); err != nil {
		return err
	}
	for i, ask := range req.Creations {
		c.audit(aclSubject(security.Binding(ask)), resp.Results[i].ErrorCode)
	}
	return nil
}
