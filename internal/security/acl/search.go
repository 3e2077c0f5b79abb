package acl

import (
	"net/netip"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// search gathers what the bindings of some patterns say to one question.
type search struct {
	acls       Set
	principals [2]string // the caller's and the wildcard
	addr       netip.Addr
	operation  kmsg.ACLOperation

	guarded bool // a visited pattern has bindings, for whomever
	allowed bool
	denied  bool
}

func newSearch(acls Set, who Caller, op kmsg.ACLOperation) search {
	return search{acls: acls, principals: [2]string{who.Principal.String(), everyone}, addr: who.Addr, operation: op}
}

// pivot sorts just before the bindings that p has for principal.
func (p pattern) pivot(principal string) Binding {
	return Binding{ResourceType: p.resourceType, PatternType: p.patternType, Name: p.name, Principal: principal}
}

func (s *search) visit(p pattern) {
	if e := s.acls.first(p.pivot("")); e == nil || e.pattern() != p {
		return
	}
	s.guarded = true
	for _, principal := range s.principals {
		for e := range s.acls.from(p.pivot(principal)) {
			if e.pattern() != p || e.Principal != principal {
				break
			}
			if e.applies(s.operation, s.addr) {
				s.allowed = s.allowed || e.Permission == allow
				s.denied = s.denied || e.Permission != allow
			}
		}
	}
}

// visitPrefixes visits each prefixed pattern that name starts with. It steps
// down through the stored names, so it makes one seek for each that branches
// off name, not one for each byte.
func (s *search) visitPrefixes(t kmsg.ACLResourceType, name string) {
	for name != "" {
		e := s.acls.last(pattern{t, prefixed, name + "\x00"}.pivot(""))
		if e == nil || e.ResourceType != t || e.PatternType != prefixed {
			return
		}
		shared := sharedLength(name, e.Name)
		if shared == len(e.Name) {
			s.visit(e.pattern())
			shared--
		}
		name = name[:max(shared, 0)]
	}
}

func sharedLength(a, b string) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
