// Package acl holds Kafka's access control lists and decides requests by them,
// with the meaning of Kafka's StandardAuthorizer (KIP-801). It does no I/O.
package acl

import (
	"fmt"
	"strings"
)

// Principal is whom a request acts for.
type Principal struct {
	Type string
	Name string
}

// User returns the principal of a name that TLS or SASL established.
func User(name string) Principal { return Principal{Type: "User", Name: name} }

// Anonymous returns the principal of a client that did not authenticate.
func Anonymous() Principal { return User("ANONYMOUS") }

// ParsePrincipal reads "Type:name". The name may hold more colons.
func ParsePrincipal(text string) (Principal, error) {
	kind, name, ok := strings.Cut(text, ":")
	if !ok {
		return Principal{}, fmt.Errorf("principal %q lacks a colon: want a form like User:alice", text)
	}
	return Principal{Type: kind, Name: name}, nil
}

func (p Principal) String() string { return p.Type + ":" + p.Name }
