package acl

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// Wildcard stands for every host, or as a literal name for every resource.
	Wildcard = "*"
	// ClusterName is the name of the only resource of type cluster.
	ClusterName = "kafka-cluster"

	everyone = "User:*"

	literal  = kmsg.ACLResourcePatternTypeLiteral
	prefixed = kmsg.ACLResourcePatternTypePrefixed
	allow    = kmsg.ACLPermissionTypeAllow
	deny     = kmsg.ACLPermissionTypeDeny
)

// ErrCIDRUnsupported refuses a host range that older brokers would not match.
var ErrCIDRUnsupported = errors.New("a CIDR host in an ACL needs metadata.version 4.4-IV1 or later")

// Binding is one ACL.
type Binding struct {
	ResourceType kmsg.ACLResourceType
	Name         string
	PatternType  kmsg.ACLResourcePatternType
	Principal    string
	Host         string
	Operation    kmsg.ACLOperation
	Permission   kmsg.ACLPermissionType
}

// Validate reports why CreateAcls must refuse the binding. cidr says whether
// the cluster's metadata.version allows host ranges. On the wire,
// ErrCIDRUnsupported is UNSUPPORTED_VERSION and all else is INVALID_REQUEST.
func (b Binding) Validate(cidr bool) error {
	switch {
	case !concreteResource(b.ResourceType):
		return fmt.Errorf("invalid resource type %v", b.ResourceType)
	case b.PatternType != literal && b.PatternType != prefixed:
		return fmt.Errorf("invalid pattern type %v", b.PatternType)
	case !concreteOperation(b.Operation):
		return fmt.Errorf("invalid operation %v", b.Operation)
	case b.Permission != allow && b.Permission != deny:
		return fmt.Errorf("invalid permission type %v", b.Permission)
	case b.Name == "":
		return errors.New("the resource name is empty")
	}
	if _, err := ParsePrincipal(b.Principal); err != nil {
		return err
	}
	return validateHost(b.Host, cidr)
}

func concreteResource(t kmsg.ACLResourceType) bool {
	return t >= kmsg.ACLResourceTypeTopic && t <= kmsg.ACLResourceTypeUser
}

func concreteOperation(op kmsg.ACLOperation) bool {
	const twoPhaseCommit = 15 // Kafka's newest operation, which kmsg does not name
	return op >= kmsg.ACLOperationAll && op <= twoPhaseCommit
}

// governs reports whether the binding speaks of op. Only a permission implies
// others: denying Read does not deny Describe.
func (b Binding) governs(op kmsg.ACLOperation) bool {
	if b.Operation == op || b.Operation == kmsg.ACLOperationAll {
		return true
	}
	switch b.Operation {
	case kmsg.ACLOperationRead, kmsg.ACLOperationWrite, kmsg.ACLOperationDelete, kmsg.ACLOperationAlter:
		return b.Permission == allow && op == kmsg.ACLOperationDescribe
	case kmsg.ACLOperationAlterConfigs:
		return b.Permission == allow && op == kmsg.ACLOperationDescribeConfigs
	default:
		return false
	}
}

// applies reports whether the binding, leaving its resource and principal
// aside, speaks of op from addr.
func (b Binding) applies(op kmsg.ACLOperation, addr netip.Addr) bool {
	return b.governs(op) && hostMatches(b.Host, addr)
}

// pattern is the part of a binding that selects resources.
type pattern struct {
	resourceType kmsg.ACLResourceType
	patternType  kmsg.ACLResourcePatternType
	name         string
}

func (b Binding) pattern() pattern { return pattern{b.ResourceType, b.PatternType, b.Name} }

// compareBindings keeps together the bindings of one pattern, and among them those
// of one principal. Checks rely on that.
func compareBindings(b, o *Binding) int {
	switch {
	case b.ResourceType != o.ResourceType:
		return cmp.Compare(b.ResourceType, o.ResourceType)
	case b.PatternType != o.PatternType:
		return cmp.Compare(b.PatternType, o.PatternType)
	case b.Name != o.Name:
		return strings.Compare(b.Name, o.Name)
	}
	return cmp.Or(
		strings.Compare(b.Principal, o.Principal),
		strings.Compare(b.Host, o.Host),
		cmp.Compare(b.Operation, o.Operation),
		cmp.Compare(b.Permission, o.Permission),
	)
}
