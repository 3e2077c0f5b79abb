// Package configdef owns Kafka's tables of config keys for topics, groups,
// client metrics and brokers: their types, defaults and limits, and how the
// layers of configuration add up to a topic's effective value.
//
// The controller is the only check on these values, and a broker that cannot
// parse a topic's config dies at its next start. So values are read as Java
// reads them, and tests under the build tag "kafka" hold the tables against
// those of Kafka's own releases.
package configdef

import (
	"slices"
	"strings"
)

// Resource is a kind of thing that has configs, numbered as on the wire.
type Resource int8

// The resources whose configs are kept in the metadata.
const (
	Topic         Resource = 2
	Broker        Resource = 4
	ClientMetrics Resource = 16
	Group         Resource = 32
)

// Type is the type of a key's value, numbered as in a DescribeConfigs reply.
type Type int8

// Kafka's value types.
const (
	Unknown Type = iota
	Boolean
	String
	Int
	Short
	Long
	Double
	List
	Class
	Password
)

var typeNames = [...]string{"UNKNOWN", "BOOLEAN", "STRING", "INT", "SHORT", "LONG", "DOUBLE", "LIST", "CLASS", "PASSWORD"}

func (t Type) String() string { return typeNames[t] }

// Key describes one config key. The zero Key describes an unknown one.
type Key struct {
	Name    string
	Type    Type
	Default string // the built-in value
	// NoDefault marks a key whose built-in value is null.
	NoDefault bool
	// Internal keys are valid, but are listed only where they are set.
	Internal bool
	// Doc describes an extension's key, for the reference page.
	Doc string

	synonyms       []synonym // the broker keys that give a topic key its default, strongest first
	check          check     // nil if any value of the type will do
	first, removed Release   // the releases that have the key in this form; removed is 0 if none has dropped it
}

// The tables are written with the following.

func define(name string, t Type, fallback string) Key {
	return Key{Name: name, Type: t, Default: fallback}
}
func unset(name string, t Type) Key { return Key{Name: name, Type: t, NoDefault: true} }

func (k Key) takes(c check) Key {
	k.check = c
	return k
}

func (k Key) from(brokerKeys ...string) Key {
	k.synonyms = from(brokerKeys...)
	return k
}

func (k Key) internal() Key {
	k.Internal = true
	return k
}

func (k Key) since(first Release) Key {
	k.first = first
	return k
}

func (k Key) until(last Release) Key {
	k.removed = last + 1
	return k
}

// Sensitive reports whether the key's value must be kept from clients and
// logs. Nothing says that an unknown key is harmless, so it is sensitive too.
func (k Key) Sensitive() bool { return k.Type == Password || k.Type == Unknown }

// table holds the keys of one resource, sorted by name.
type table struct {
	keys   []Key
	byName map[string]int
}

func newTable(keys []Key, release Release) table {
	absent := func(k Key) bool { return release < k.first || k.removed != 0 && release >= k.removed }
	t := table{keys: slices.DeleteFunc(slices.Clone(keys), absent), byName: make(map[string]int, len(keys))}
	slices.SortFunc(t.keys, func(a, b Key) int { return strings.Compare(a.Name, b.Name) })
	for i, key := range t.keys {
		t.byName[key.Name] = i
	}
	return t
}

func (t table) find(name string) (*Key, bool) {
	i, ok := t.byName[name]
	if !ok {
		return nil, false
	}
	return &t.keys[i], true
}
