package transport

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/access"
	"github.com/controllerd/controllerd/internal/controller"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/protocol"
)

func createACLs() api {
	return define(terms{min: 1, max: 3, needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveCreateACLs,
		func(req *kmsg.CreateACLsRequest, resp *kmsg.CreateACLsResponse, err error) {
			code, message := protocol.Outcome(err)
			resp.Results = slices.Repeat([]kmsg.CreateACLsResponseResult{{ErrorCode: code, ErrorMessage: message}}, len(req.Creations))
		})
}

func serveCreateACLs(c *call, req *kmsg.CreateACLsRequest, resp *kmsg.CreateACLsResponse) error {
	if !c.server.config.Authorizer.Enabled() {
		return errNoAuthorizer
	}
	if err := c.write(func(l *controller.Leader, d *metadata.Draft) { access.CreateACLs(d, l.Random, req, resp) }); err != nil {
		return err
	}
	for i, ask := range req.Creations {
		c.audit(aclSubject(access.Binding(ask)), resp.Results[i].ErrorCode)
	}
	return nil
}
