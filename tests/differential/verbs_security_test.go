//go:build kafka

package differential

import (
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// filter reads RESOURCE PATTERN NAME PRINCIPAL HOST OPERATION PERMISSION.
func filter(it item) kmsg.DeleteACLsRequestFilter {
	return kmsg.DeleteACLsRequestFilter{
		ResourceType: code(it.words[0], map[string]kmsg.ACLResourceType{
			"any": 1, "topic": 2, "group": 3, "cluster": 4, "transaction": 5, "token": 6, "user": 7,
		}),
		ResourcePatternType: code(it.words[1], map[string]kmsg.ACLResourcePatternType{"any": 1, "match": 2, "literal": 3, "prefixed": 4}),
		ResourceName:        nullable(it.words[2]), Principal: nullable(it.words[3]), Host: nullable(it.words[4]),
		Operation: code(it.words[5], map[string]kmsg.ACLOperation{
			"any": 1, "all": 2, "read": 3, "write": 4, "create": 5, "delete": 6, "alter": 7, "describe": 8, "cluster-action": 9,
			"describe-configs": 10, "alter-configs": 11, "create-tokens": 13,
		}),
		PermissionType: code(it.words[6], map[string]kmsg.ACLPermissionType{"any": 1, "deny": 2, "allow": 3}),
	}
}

// acl FILTER
func createACLs(_ *side, l line) kmsg.Request {
	req := new(kmsg.CreateACLsRequest)
	for _, it := range l.listed() {
		f := filter(it)
		since(req, 1, f.ResourcePatternType != kmsg.ACLResourcePatternTypeLiteral)
		req.Creations = append(req.Creations, kmsg.CreateACLsRequestCreation{
			ResourceType: f.ResourceType, ResourcePatternType: f.ResourcePatternType, ResourceName: *f.ResourceName,
			Principal: *f.Principal, Host: *f.Host, Operation: f.Operation, PermissionType: f.PermissionType,
		})
	}
	return req
}

// unacl FILTER
func deleteACLs(_ *side, l line) kmsg.Request {
	req := new(kmsg.DeleteACLsRequest)
	for _, it := range l.listed() {
		f := filter(it)
		since(req, 1, f.ResourcePatternType != kmsg.ACLResourcePatternTypeLiteral)
		req.Filters = append(req.Filters, f)
	}
	return req
}

// acls FILTER
func describeACLs(_ *side, l line) kmsg.Request {
	f := filter(l.first())
	return &kmsg.DescribeACLsRequest{
		ResourceType: f.ResourceType, ResourcePatternType: f.ResourcePatternType, ResourceName: f.ResourceName,
		Principal: f.Principal, Host: f.Host, Operation: f.Operation, PermissionType: f.PermissionType,
	}
}

// scram USER MECHANISM [ITERATIONS] @salt @password
//
// Without iterations the credential is deleted.
func alterSCRAM(_ *side, l line) kmsg.Request {
	req := new(kmsg.AlterUserSCRAMCredentialsRequest)
	for _, it := range l.listed() {
		mechanism := code(it.words[1], map[string]int8{"sha256": 1, "sha512": 2})
		if len(it.words) == 2 {
			req.Deletions = append(req.Deletions, kmsg.AlterUserSCRAMCredentialsRequestDeletion{Name: it.word(0), Mechanism: mechanism})
			continue
		}
		req.Upsertions = append(req.Upsertions, kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
			Name: it.word(0), Mechanism: mechanism, Iterations: number[int32](it.words[2]),
			Salt: []byte(text(it.option("salt", "salt"))), SaltedPassword: []byte(text(it.option("password", "p{32}"))),
		})
	}
	return req
}

// hours reads a period. One that is not positive has a meaning of its own.
func hours(word string) int64 {
	if n := number[int64](word); n <= 0 {
		return n
	}
	return number[int64](word) * time.Hour.Milliseconds()
}

// token HOURS [RENEWER]... @owner
func createToken(_ *side, l line) kmsg.Request {
	it := l.first()
	req := &kmsg.CreateDelegationTokenRequest{MaxLifetimeMillis: hours(it.words[0])}
	for _, word := range it.words[1:] {
		kind, name, _ := strings.Cut(text(word), ":")
		req.Renewers = append(req.Renewers, kmsg.CreateDelegationTokenRequestRenewer{PrincipalType: kind, PrincipalName: name})
	}
	if it.has("owner") {
		kind, name, _ := strings.Cut(it.options["owner"], ":")
		req.Version, req.OwnerPrincipalType, req.OwnerPrincipalName = 3, nullable(kind), nullable(name)
	}
	return req
}

// renew HOURS @unknown, for the latest token
func renewToken(s *side, l line) kmsg.Request {
	return &kmsg.RenewDelegationTokenRequest{HMAC: s.token(l), RenewTimeMillis: hours(l.first().words[0])}
}

// expire HOURS @unknown, for the latest token
func expireToken(s *side, l line) kmsg.Request {
	return &kmsg.ExpireDelegationTokenRequest{HMAC: s.token(l), ExpiryPeriodMillis: hours(l.first().words[0])}
}

func (s *side) token(l line) []byte {
	if l.first().has("unknown") || len(s.hmacs) == 0 {
		return []byte("unknown")
	}
	return s.hmacs[len(s.hmacs)-1]
}
