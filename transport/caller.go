package transport

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/security/acl"
)

// errNotLoaded turns a caller away for now. A denial would be final, and would
// stop a broker that has every right.
var errNotLoaded = request.Refuse(kerr.NotController, "this node has not yet loaded its ACLs, and until then admits super users only")

// Name implements request.Caller.
func (c *call) Name() string { return c.origin.Principal.String() }

// Listener implements admin.Local.
func (c *call) Listener() string { return c.listener }

// May implements request.Caller.
func (c *call) May(op kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) bool {
	return c.check(op, acl.Resource{Type: kind, Name: name}) == acl.Allowed
}

func (c *call) check(op kmsg.ACLOperation, resource acl.Resource) acl.Decision {
	var acls *acl.Set
	if c.controller().Loaded() {
		acls = &c.state().ACLs
	}
	return c.server.config.Authorizer.Check(acls, c.origin.Caller, op, resource)
}

// require refuses a caller who lacks a right on the cluster, if one is needed.
func (c *call) require(op kmsg.ACLOperation) error {
	if op == kmsg.ACLOperationUnknown {
		return nil
	}
	switch c.check(op, acl.Cluster()) {
	case acl.Allowed:
		return nil
	case acl.NotLoaded:
		return errNotLoaded
	default:
		c.audit(acl.ClusterName, kerr.ClusterAuthorizationFailed.Code)
		return request.Refuse(kerr.ClusterAuthorizationFailed, "%s lacks the right %s on the cluster.", c.Name(), op)
	}
}

// requireACLs is for a request that any node answers, and that checks each item:
// one that cannot be judged yet must not be reported as denied.
func (c *call) requireACLs() error {
	if c.check(kmsg.ACLOperationDescribe, acl.Cluster()) == acl.NotLoaded {
		return errNotLoaded
	}
	return nil
}
