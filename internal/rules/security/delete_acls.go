package security

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/kafka/uuid"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/security/acl"
)

const (
	// maxComparisons bounds the ACLs that the filters of one request look at, to
	// about a second of work. A filter that names a resource looks only at its ACLs.
	maxComparisons   = 50_000_000
	comparisonEffort = 3
)

// DeleteACLs returns the function that decides a request, a slice at a time.
// Every filter sees the ACLs as they were at the first slice, and nothing is
// removed until all the filters have been matched.
func DeleteACLs(req *kmsg.DeleteACLsRequest, resp *kmsg.DeleteACLsResponse) func(*metadata.Draft) (done bool) {
	var found *aclSearch
	var removals *metadata.Items
	resp.Results = make([]kmsg.DeleteACLsResponseResult, 0, len(req.Filters))
	return func(d *metadata.Draft) bool {
		if found == nil {
			found = &aclSearch{acls: d.ACLs, listed: map[uuid.UUID]bool{}}
		}
		for len(resp.Results) < len(req.Filters) {
			resp.Results = append(resp.Results, found.answer(d, req.Filters[len(resp.Results)]))
			if d.Full() {
				return false
			}
		}
		if removals == nil {
			removals = metadata.NewItems(len(found.ids))
		}
		return removals.Decide(d, func(bool) metadata.Batch { return &aclRemoval{draft: d, ids: found.ids} })
	}
}

// aclSearch gathers what the filters of one request match.
type aclSearch struct {
	acls              acl.Set
	ids               []uuid.UUID // each once
	listed            map[uuid.UUID]bool
	compared, matched int
}

func (s *aclSearch) answer(d *metadata.Draft, ask kmsg.DeleteACLsRequestFilter) (result kmsg.DeleteACLsResponseResult) {
	compared := s.compared
	matches, err := s.match(acl.Filter{
		ResourceType: ask.ResourceType, Name: ask.ResourceName, PatternType: ask.ResourcePatternType,
		Principal: ask.Principal, Host: ask.Host, Operation: ask.Operation, Permission: ask.PermissionType,
	})
	d.Spend((1+len(matches))*metadata.ItemEffort + (s.compared-compared)*comparisonEffort)
	result.MatchingACLs = matches
	result.ErrorCode, result.ErrorMessage = request.Outcome(err)
	return result
}

func (s *aclSearch) match(filter acl.Filter) (matches []kmsg.DeleteACLsResponseResultMatchingACL, err error) {
	if err := filter.Validate(); err != nil {
		return nil, request.Refuse(kerr.InvalidRequest, "%v", err)
	}
	var ids []uuid.UUID
	for id, b := range s.acls.Candidates(filter) {
		s.compared++
		if s.compared > maxComparisons {
			return nil, request.Refuse(kerr.PolicyViolation,
				"The filters of one request may look at %d ACLs. One without an exact resource name looks at all %d.",
				maxComparisons, s.acls.Len())
		}
		if !filter.Matches(b) {
			continue
		}
		s.matched++
		if s.matched > metadata.MaxChangeRecords {
			return nil, request.Refuse(kerr.InvalidRequest, "The filters of one request may match at most %d ACLs.", metadata.MaxChangeRecords)
		}
		ids = append(ids, id)
		matches = append(matches, kmsg.DeleteACLsResponseResultMatchingACL{
			ResourceType: b.ResourceType, ResourceName: b.Name, ResourcePatternType: b.PatternType,
			Principal: b.Principal, Host: b.Host, Operation: b.Operation, PermissionType: b.Permission,
		})
	}
	for _, id := range ids {
		if !s.listed[id] {
			s.listed[id] = true
			s.ids = append(s.ids, id)
		}
	}
	return matches, nil
}

// aclRemoval implements metadata.Batch.
type aclRemoval struct {
	draft   *metadata.Draft
	ids     []uuid.UUID
	present []uuid.UUID
}

func (r *aclRemoval) Decide(i int) (records int) {
	if _, found := r.draft.ACLs.Get(r.ids[i]); !found {
		return 0 // another request has removed it since it was matched
	}
	r.present = append(r.present, r.ids[i])
	r.draft.Spend(aclEffort)
	return 1
}

func (r *aclRemoval) Write() {
	r.draft.Atomically(len(r.present), func() {
		for _, id := range r.present {
			r.draft.Publish(&kraft.RemoveAccessControlEntry{ID: id})
		}
	})
}
