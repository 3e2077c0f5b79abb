// Package security holds the rules by which ACLs, SCRAM credentials and
// delegation tokens (KIP-48) change. Requests are judged by them elsewhere, in acl and auth.
//
// It writes records to a draft and knows nothing of Raft, sockets or the clock.
package security

import (
	"errors"
	"math/rand/v2"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/security/acl"
)

// aclEffort is what adding or removing an ACL takes from a slice.
const aclEffort = 200

// CreateACLs returns the function that decides a request, a slice at a time. An
// ACL that exists already succeeds unwritten.
func CreateACLs(req *kmsg.CreateACLsRequest, resp *kmsg.CreateACLsResponse) func(*metadata.Draft, *rand.ChaCha8) (done bool) {
	resp.Results = make([]kmsg.CreateACLsResponseResult, len(req.Creations))
	items := metadata.NewItems(len(req.Creations))
	return func(d *metadata.Draft, random *rand.ChaCha8) bool {
		added := map[acl.Binding]bool{}
		return items.DecideChange(d, false, func(change *metadata.Change, i int) {
			b := Binding(req.Creations[i])
			err := checkBinding(b, d.Level())
			if _, exists := d.ACLs.Find(b); err == nil && !exists && !added[b] {
				err = change.Add(metadata.ACLRecord(uuid.From(random), b))
				added[b] = err == nil
				d.Spend(aclEffort)
			}
			resp.Results[i].ErrorCode, resp.Results[i].ErrorMessage = request.Outcome(err)
		})
	}
}

// Binding returns the ACL that a request asks for.
func Binding(ask kmsg.CreateACLsRequestCreation) acl.Binding {
	return acl.Binding{
		ResourceType: ask.ResourceType, Name: ask.ResourceName, PatternType: ask.ResourcePatternType,
		Principal: ask.Principal, Host: ask.Host, Operation: ask.Operation, Permission: ask.PermissionType,
	}
}

func checkBinding(b acl.Binding, level kraft.Level) error {
	if b.ResourceType == kmsg.ACLResourceTypeCluster && b.Name != acl.ClusterName {
		return request.Refuse(kerr.InvalidRequest, "The cluster's name in an ACL must be %s.", acl.ClusterName)
	}
	switch err := b.Validate(level >= kraft.LevelCIDRHosts); {
	case errors.Is(err, acl.ErrCIDRUnsupported):
		return request.Refuse(kerr.UnsupportedVersion, "%v", err)
	case err != nil:
		return request.Refuse(kerr.InvalidRequest, "%.500v", err)
	}
	return nil
}

// DescribeACLs answers from one node's ACLs. Any goroutine may call it.
func DescribeACLs(acls acl.Set, req *kmsg.DescribeACLsRequest, resp *kmsg.DescribeACLsResponse) {
	filter := acl.Filter{
		ResourceType: req.ResourceType, Name: req.ResourceName, PatternType: req.ResourcePatternType,
		Principal: req.Principal, Host: req.Host, Operation: req.Operation, Permission: req.PermissionType,
	}
	if err := filter.Validate(); err != nil {
		resp.ErrorCode, resp.ErrorMessage = request.Outcome(request.Refuse(kerr.InvalidRequest, "%v", err))
		return
	}
	var last *kmsg.DescribeACLsResponseResource
	for _, b := range acls.Matching(filter) {
		if last == nil || last.ResourceType != b.ResourceType || last.ResourceName != b.Name || last.ResourcePatternType != b.PatternType {
			resp.Resources = append(resp.Resources, kmsg.DescribeACLsResponseResource{
				ResourceType: b.ResourceType, ResourceName: b.Name, ResourcePatternType: b.PatternType,
			})
			last = &resp.Resources[len(resp.Resources)-1]
		}
		last.ACLs = append(last.ACLs, kmsg.DescribeACLsResponseResourceACL{
			Principal: b.Principal, Host: b.Host, Operation: b.Operation, PermissionType: b.Permission,
		})
	}
}
