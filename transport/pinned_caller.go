package transport

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/security/acl"
)

// pinnedCaller judges by the ACLs of one moment, so that a streamed reply is the same on both passes.
type pinnedCaller struct {
	*call
	acls *acl.Set // nil while they are not loaded
}

func (c *call) pinned() pinnedCaller {
	if !c.controller().Loaded() {
		return pinnedCaller{call: c}
	}
	return pinnedCaller{call: c, acls: &c.state().ACLs}
}

// May implements request.Caller.
func (p pinnedCaller) May(op kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) bool {
	return p.server.config.Authorizer.Check(p.acls, p.origin.Caller, op, acl.Resource{Type: kind, Name: name}) == acl.Allowed
}
