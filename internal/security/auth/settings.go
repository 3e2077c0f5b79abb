// Package auth establishes who is at the other end of a connection, by TLS and
// SASL as Kafka's settings describe them. Server admits connections to a
// controller listener, and Client makes them. What a principal may then do is
// package acl's concern.
package auth

import (
	"fmt"
	"strings"
)

// Listener names a controller listener and its security protocol: PLAINTEXT,
// SSL, SASL_PLAINTEXT or SASL_SSL.
type Listener struct {
	Name     string
	Protocol string
}

type protocol struct{ tls, sasl bool }

func parseProtocol(name string) (protocol, error) {
	switch strings.ToUpper(name) {
	case "PLAINTEXT":
		return protocol{}, nil
	case "SSL":
		return protocol{tls: true}, nil
	case "SASL_PLAINTEXT":
		return protocol{sasl: true}, nil
	case "SASL_SSL":
		return protocol{tls: true, sasl: true}, nil
	default:
		return protocol{}, fmt.Errorf("security protocol %q is none of PLAINTEXT, SSL, SASL_PLAINTEXT and SASL_SSL", name)
	}
}

const listenerPrefix = "listener.name."

// settings are properties as one listener sees them: a key under its prefix
// hides the plain key. A client has no prefix.
type settings struct {
	properties map[string]string
	prefix     string
	dynamic    map[string]string // laid over properties
}

func (s settings) with(dynamic map[string]string) settings {
	s.dynamic = dynamic
	return s
}

func (s settings) lookUp(key string) (value string, set bool) {
	if value, set := s.dynamic[key]; set {
		return value, true
	}
	value, set = s.properties[key]
	return value, set
}

func (l Listener) settings(properties map[string]string) settings {
	return settings{properties: properties, prefix: listenerPrefix + strings.ToLower(l.Name) + "."}
}

// key returns the property that is in force for name.
func (s settings) key(name string) string {
	if _, overridden := s.lookUp(s.prefix + name); overridden {
		return s.prefix + name
	}
	return name
}

func (s settings) get(name string) string { return s.getOr(name, "") }

func (s settings) getOr(name, fallback string) string {
	if value, set := s.lookUp(s.key(name)); set {
		return strings.TrimSpace(value)
	}
	return fallback
}

func (s settings) list(name string) []string { return splitList(s.get(name)) }

func splitList(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

// errorf returns an error that starts with the property in force for name.
func (s settings) errorf(name, format string, args ...any) error {
	return fmt.Errorf("%s: %w", s.key(name), fmt.Errorf(format, args...))
}
