package configdef

import (
	"slices"
	"strconv"
	"strings"
)

// BrokerSynonyms lists every value that bears on a broker key, strongest
// first. A node's static secrets are not among them.
func (s *Schema) BrokerSynonyms(name string, layers Layers) []Entry {
	key, known := s.Lookup(Broker, name)
	key.Name = name
	var entries []Entry
	for i, layer := range []Lookup{layers.Node, layers.ClusterDefault, Map(s.static)} {
		if value, ok := layer.get(name); ok {
			entries = append(entries, key.entry(value, SourceNode+Source(i)))
		}
	}
	if known && !key.NoDefault {
		entries = append(entries, key.entry(key.Default, SourceBuiltIn))
	}
	return entries
}

// GivesTopicDefault reports whether a broker key is the default of a topic key.
func (s *Schema) GivesTopicDefault(name string) bool {
	return slices.ContainsFunc(s.tables[Topic].keys, func(key Key) bool {
		return slices.ContainsFunc(key.synonyms, func(other synonym) bool { return other.name == name })
	})
}

// Reads reports whether a node's setting bears on how configs are judged or described.
func (s *Schema) Reads(name string) bool {
	return name == tieredStorageSetting || boundsGroups(name) || s.GivesTopicDefault(name) || s.At(OldestRelease).GivesTopicDefault(name)
}

// Canonical returns the value as Kafka shows it after parsing: without spaces
// around it or its items, and with booleans and whole numbers in one spelling.
func (e Entry) Canonical() string {
	switch e.Type {
	case Boolean:
		if value, ok := ParseBool(e.Value); ok {
			return strconv.FormatBool(value)
		}
	case Short, Int, Long:
		if value, ok := e.Int(); ok {
			return strconv.FormatInt(value, 10)
		}
	case List:
		return strings.Join(SplitList(e.Value), ",")
	}
	return Trim(e.Value)
}
