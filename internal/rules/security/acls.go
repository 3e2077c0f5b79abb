// Package security holds the rules by which ACLs, SCRAM credentials and
// delegation tokens change. Requests are judged by them elsewhere, in acl and auth.
//
// It writes records to a draft and knows nothing of Raft, sockets or the clock.
// It imports metadata, kraft, protocol and acl, and auth for its derivations.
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

// maxComparisons bounds the filters of one DeleteAcls times the ACLs that
// exist, to about a second of the writer's time.
const maxComparisons = 50_000_000

// CreateACLs decides a request. An ACL that exists already succeeds unwritten.
func CreateACLs(d *metadata.Draft, random *rand.ChaCha8, req *kmsg.CreateACLsRequest, resp *kmsg.CreateACLsResponse) {
	var change metadata.Change
	added := map[acl.Binding]bool{}
	for _, ask := range req.Creations {
		b := Binding(ask)
		err := checkBinding(b, d.Level())
		if _, exists := d.ACLs.Find(b); err == nil && !exists && !added[b] {
			err = change.Add(metadata.ACLRecord(uuid.From(random), b))
			added[b] = err == nil
		}
		var result kmsg.CreateACLsResponseResult
		result.ErrorCode, result.ErrorMessage = request.Outcome(err)
		resp.Results = append(resp.Results, result)
	}
	change.Write(d)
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

// DeleteACLs decides a request. Every filter sees the ACLs as they were before it.
func DeleteACLs(d *metadata.Draft, req *kmsg.DeleteACLsRequest, resp *kmsg.DeleteACLsResponse) {
	batch := aclDeletion{acls: d.ACLs, removed: map[uuid.UUID]bool{}}
	for _, ask := range req.Filters {
		matches, err := batch.remove(acl.Filter{
			ResourceType: ask.ResourceType, Name: ask.ResourceName, PatternType: ask.ResourcePatternType,
			Principal: ask.Principal, Host: ask.Host, Operation: ask.Operation, Permission: ask.PermissionType,
		})
		result := kmsg.DeleteACLsResponseResult{MatchingACLs: matches}
		result.ErrorCode, result.ErrorMessage = request.Outcome(err)
		resp.Results = append(resp.Results, result)
	}
	d.Spend(batch.compared)
	batch.change.Write(d)
}

// aclDeletion gathers what the filters of one request match.
type aclDeletion struct {
	acls              acl.Set
	change            metadata.Change
	removed           map[uuid.UUID]bool
	compared, matched int
}

func (b *aclDeletion) remove(filter acl.Filter) (matches []kmsg.DeleteACLsResponseResultMatchingACL, err error) {
	if err := filter.Validate(); err != nil {
		return nil, request.Refuse(kerr.InvalidRequest, "%v", err)
	}
	if b.compared += b.acls.Len(); b.compared > maxComparisons {
		return nil, request.Refuse(kerr.PolicyViolation, "With %d ACLs, one request may have at most %d filters.", b.acls.Len(), maxComparisons/b.acls.Len())
	}
	var ids []uuid.UUID
	var records []kraft.Record
	for id, m := range b.acls.Matching(filter) {
		if b.matched++; b.matched > metadata.MaxChangeRecords {
			return nil, request.Refuse(kerr.InvalidRequest, "The filters of one request may match at most %d ACLs.", metadata.MaxChangeRecords)
		}
		matches = append(matches, kmsg.DeleteACLsResponseResultMatchingACL{
			ResourceType: m.ResourceType, ResourceName: m.Name, ResourcePatternType: m.PatternType,
			Principal: m.Principal, Host: m.Host, Operation: m.Operation, PermissionType: m.Permission,
		})
		if !b.removed[id] {
			ids, records = append(ids, id), append(records, &kraft.RemoveAccessControlEntry{ID: id})
		}
	}
	if err := b.change.Add(records...); err != nil {
		return nil, err
	}
	for _, id := range ids {
		b.removed[id] = true
	}
	return matches, nil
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
			resp.Resources = append(resp.Resources, kmsg.DescribeACLsResponseResource{ResourceType: b.ResourceType, ResourceName: b.Name, ResourcePatternType: b.PatternType})
			last = &resp.Resources[len(resp.Resources)-1]
		}
		last.ACLs = append(last.ACLs, kmsg.DescribeACLsResponseResourceACL{Principal: b.Principal, Host: b.Host, Operation: b.Operation, PermissionType: b.Permission})
	}
}
