package acl

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// StandardAuthorizer is the only value of authorizer.class.name that is served.
const StandardAuthorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"

// Caller is who asks, and from where.
type Caller struct {
	Principal Principal
	Addr      netip.Addr
}

// Resource is what a request acts on.
type Resource struct {
	Type kmsg.ACLResourceType
	Name string
}

// Cluster returns the resource that stands for the cluster as a whole.
func Cluster() Resource { return Resource{kmsg.ACLResourceTypeCluster, ClusterName} }

// Topic returns the resource of a topic.
func Topic(name string) Resource { return Resource{kmsg.ACLResourceTypeTopic, name} }

// Group returns the resource of a group.
func Group(name string) Resource { return Resource{kmsg.ACLResourceTypeGroup, name} }

// Decision is the outcome of a check. Only Allowed lets a request through.
type Decision int8

const (
	// Denied is final, until the ACLs change.
	Denied Decision = iota
	// Allowed admits the request.
	Allowed
	// NotLoaded refuses for now: the answer depends on ACLs that this node lacks.
	NotLoaded
)

func (d Decision) String() string { return [...]string{"denied", "allowed", "ACLs not loaded"}[d] }

// Authorizer decides requests. It holds settings only, and is given the ACLs
// with each question. The zero value is no authorizer, and allows everything.
type Authorizer struct {
	enabled        bool
	superUsers     []Principal
	allowUnguarded bool
}

// NewAuthorizer reads authorizer.class.name, super.users and
// allow.everyone.if.no.acl.found.
func NewAuthorizer(properties map[string]string) (Authorizer, error) {
	switch class := strings.TrimSpace(properties["authorizer.class.name"]); class {
	case "":
		return Authorizer{}, nil
	case StandardAuthorizer:
	default:
		return Authorizer{}, fmt.Errorf("authorizer.class.name: %s is not supported, only %s is", class, StandardAuthorizer)
	}
	a := Authorizer{
		enabled:        true,
		allowUnguarded: strings.EqualFold(strings.TrimSpace(properties["allow.everyone.if.no.acl.found"]), "true"),
	}
	for text := range strings.SplitSeq(properties["super.users"], ";") {
		text = strings.TrimSpace(text)
		if text == "" {
			continue
		}
		user, err := ParsePrincipal(text)
		if err != nil {
			return Authorizer{}, fmt.Errorf("super.users: %w", err)
		}
		a.superUsers = append(a.superUsers, user)
	}
	return a, nil
}

// Enabled reports whether an authorizer is configured. Without one, the ACL
// requests answer SECURITY_DISABLED.
func (a Authorizer) Enabled() bool { return a.enabled }

// Unrestricted reports whether p may do everything, whatever the ACLs say: it
// is a super user, or there is no authorizer.
func (a Authorizer) Unrestricted(p Principal) bool {
	return !a.enabled || slices.Contains(a.superUsers, p)
}

// Check decides whether who may do op on r. acls is nil while the node has not
// loaded them.
func (a Authorizer) Check(acls *Set, who Caller, op kmsg.ACLOperation, r Resource) Decision {
	return a.decide(acls, who, func() bool {
		s := newSearch(*acls, who, op)
		s.visit(pattern{r.Type, literal, Wildcard})
		s.visit(pattern{r.Type, literal, r.Name})
		s.visitPrefixes(r.Type, r.Name)
		return a.permits(s)
	})
}

// CheckAll decides whether who may do op on every resource of type t, whatever
// its name. It visits all the bindings of that type.
func (a Authorizer) CheckAll(acls *Set, who Caller, op kmsg.ACLOperation, t kmsg.ACLResourceType) Decision {
	return a.decide(acls, who, func() bool {
		// Most names meet the wildcard alone. Any other name is decided like the
		// longest pattern that it matches.
		base := newSearch(*acls, who, op)
		base.visit(pattern{t, literal, Wildcard})
		var previous pattern
		for e := range acls.from(Binding{ResourceType: t}) {
			if e.ResourceType != t {
				break
			}
			if p := e.pattern(); p != previous {
				s := base
				s.visit(p)
				s.visitPrefixes(t, p.name)
				if !a.permits(s) {
					return false
				}
				previous = p
			}
		}
		return a.permits(base)
	})
}

func (a Authorizer) decide(acls *Set, who Caller, permitted func() bool) Decision {
	switch {
	case a.Unrestricted(who.Principal):
		return Allowed
	case acls == nil:
		return NotLoaded
	case permitted():
		return Allowed
	default:
		return Denied
	}
}

func (a Authorizer) permits(s search) bool {
	return !s.denied && (s.allowed || a.allowUnguarded && !s.guarded)
}
