package transport

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/core"
	"github.com/controllerd/controllerd/internal/rules/registration"
)

// UnregisterController clears away a node that has left the quorum. A member
// is registered again at once.
func unregisterController() api {
	return define(terms{needs: kmsg.ACLOperationAlter, forwarded: true, audited: true}, serveUnregisterController,
		func(_ *kmsg.UnregisterControllerRequest, resp *kmsg.UnregisterControllerResponse, err error) {
			resp.ErrorCode, resp.ErrorMessage = request.Outcome(err)
		})
}

func serveUnregisterController(c *call, req *kmsg.UnregisterControllerRequest, resp *kmsg.UnregisterControllerResponse) error {
	err := c.write(func(rules *core.Core, d *metadata.Draft) {
		resp.ErrorCode, resp.ErrorMessage = request.Outcome(registration.Unregister(d, req.ControllerID))
		c.controller().Quorum(d.Voters).Register(d)
	})
	if err == nil {
		c.audit(fmt.Sprintf("controller %d", req.ControllerID), resp.ErrorCode)
	}
	return err
}
