package acl

import (
	"errors"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Filter selects bindings for DescribeAcls and DeleteAcls. A nil string, like
// an enum's Any, selects every value.
type Filter struct {
	ResourceType kmsg.ACLResourceType
	Name         *string
	PatternType  kmsg.ACLResourcePatternType
	Principal    *string
	Host         *string
	Operation    kmsg.ACLOperation
	Permission   kmsg.ACLPermissionType
}

// Validate reports why the filter must be refused with INVALID_REQUEST.
func (f Filter) Validate() error {
	switch {
	case f.ResourceType != kmsg.ACLResourceTypeAny && !concreteResource(f.ResourceType):
		return errors.New("the filter's resource type is unknown")
	case f.PatternType < kmsg.ACLResourcePatternTypeAny || f.PatternType > prefixed:
		return errors.New("the filter's pattern type is unknown")
	case f.Operation != kmsg.ACLOperationAny && !concreteOperation(f.Operation):
		return errors.New("the filter's operation is unknown")
	case f.Permission < kmsg.ACLPermissionTypeAny || f.Permission > allow:
		return errors.New("the filter's permission type is unknown")
	}
	return nil
}

// Matches reports whether the filter selects b. Principal, host and operation
// are compared as they stand: no wildcard, range or implication applies.
func (f Filter) Matches(b Binding) bool {
	return (f.ResourceType == kmsg.ACLResourceTypeAny || f.ResourceType == b.ResourceType) &&
		(f.Operation == kmsg.ACLOperationAny || f.Operation == b.Operation) &&
		(f.Permission == kmsg.ACLPermissionTypeAny || f.Permission == b.Permission) &&
		nilOrEqual(f.Principal, b.Principal) && nilOrEqual(f.Host, b.Host) && f.matchesName(b)
}

func (f Filter) matchesName(b Binding) bool {
	switch {
	case f.PatternType == kmsg.ACLResourcePatternTypeAny || f.PatternType == b.PatternType:
		return nilOrEqual(f.Name, b.Name)
	case f.PatternType != kmsg.ACLResourcePatternTypeMatch:
		return false
	case f.Name == nil:
		return true
	case b.PatternType == prefixed:
		return strings.HasPrefix(*f.Name, b.Name)
	default:
		return b.Name == *f.Name || b.Name == Wildcard
	}
}

// patterns lists, in order, the only resource patterns that the filter can
// select. It cannot if the filter has no name, or matches names by prefix.
func (f Filter) patterns() (patterns []pattern, exact bool) {
	if f.Name == nil || f.PatternType == kmsg.ACLResourcePatternTypeMatch {
		return nil, false
	}
	for t := kmsg.ACLResourceTypeTopic; concreteResource(t); t++ {
		for _, p := range [...]pattern{{t, literal, *f.Name}, {t, prefixed, *f.Name}} {
			if (f.ResourceType == t || f.ResourceType == kmsg.ACLResourceTypeAny) && f.matchesName(p.pivot("")) {
				patterns = append(patterns, p)
			}
		}
	}
	return patterns, true
}

func nilOrEqual(want *string, got string) bool { return want == nil || *want == got }
