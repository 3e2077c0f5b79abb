package configdef

import (
	"strconv"
	"strings"
	"time"
)

// Source is the layer that a value comes from, numbered as on the wire.
type Source int8

// The sources, with a topic's layers from strongest to weakest.
const (
	SourceTopic          Source = 1
	SourceNode           Source = 2 // the dynamic config of this node's id
	SourceClusterDefault Source = 3
	SourceStatic         Source = 4
	SourceBuiltIn        Source = 5
	SourceClientMetrics  Source = 7
	SourceGroup          Source = 8
)

// Lookup reads one layer of dynamic config. A nil Lookup is an empty layer.
type Lookup func(key string) (value string, ok bool)

// Map makes a layer of a map.
func Map(config map[string]string) Lookup {
	if len(config) == 0 {
		return nil
	}
	return func(key string) (string, bool) {
		value, ok := config[key]
		return value, ok
	}
}

func (l Lookup) get(key string) (string, bool) {
	if l == nil {
		return "", false
	}
	return l(key)
}

// Layers are the dynamic configs that bear on one topic.
type Layers struct {
	Topic          Lookup
	Node           Lookup
	ClusterDefault Lookup
}

// Entry is a value and where it comes from. No topic key of Kafka's is sensitive.
type Entry struct {
	Name   string
	Value  string
	Null   bool // the key is not set and has no default
	Type   Type
	Source Source
}

// Int reads the value as a whole number. That can fail, because the
// controller does not judge node configs and cluster defaults.
func (e Entry) Int() (value int64, ok bool) { return ParseInt(e.Value, 64) }

// Bool reports whether the value is true.
func (e Entry) Bool() bool {
	value, _ := ParseBool(e.Value)
	return value
}

// Effective resolves one topic key. An unknown key gives a null entry. It
// allocates only to convert a unit.
//
// As in Kafka, log.retention.hours=-1 shows as -3600000: any negative
// retention means no limit.
func (s *Schema) Effective(name string, layers Layers) Entry {
	topic := s.tables[Topic]
	i, ok := topic.byName[name]
	if !ok {
		return Entry{Name: name, Null: true}
	}
	return resolve(&topic.keys[i], layers, s.topicDefaults[i])
}

// AppendEffective appends a topic's whole effective config to entries, sorted
// by name. Internal keys appear only if the topic sets them.
func (s *Schema) AppendEffective(entries []Entry, layers Layers) []Entry {
	keys := s.tables[Topic].keys
	for i := range keys {
		if entry := resolve(&keys[i], layers, s.topicDefaults[i]); !keys[i].Internal || entry.Source == SourceTopic {
			entries = append(entries, entry)
		}
	}
	return entries
}

func resolve(key *Key, layers Layers, fallback Entry) Entry {
	if value, ok := layers.Topic.get(key.Name); ok {
		return key.entry(value, SourceTopic)
	}
	if value, ok := key.inherit(layers.Node); ok {
		return key.entry(value, SourceNode)
	}
	if value, ok := key.inherit(layers.ClusterDefault); ok {
		return key.entry(value, SourceClusterDefault)
	}
	return fallback
}

func (s *Schema) staticEntry(key *Key) Entry {
	if value, ok := key.inherit(Map(s.static)); ok {
		return key.entry(value, SourceStatic)
	}
	entry := key.entry(key.Default, SourceBuiltIn)
	entry.Null = key.NoDefault
	return entry
}

func (k *Key) entry(value string, source Source) Entry {
	return Entry{Name: k.Name, Value: value, Type: k.Type, Source: source}
}

// inherit reads a topic key from a layer of broker keys.
func (k *Key) inherit(layer Lookup) (string, bool) {
	for _, synonym := range k.synonyms {
		if value, ok := layer.get(synonym.name); ok {
			return synonym.convert(value), true
		}
	}
	return "", false
}

// Synonyms lists every value that bears on a topic key, strongest first, as
// DescribeConfigs shows them: each under its own name and in its own unit.
func (s *Schema) Synonyms(name string, layers Layers) []Entry {
	key, ok := s.tables[Topic].find(name)
	if !ok {
		return nil
	}
	var entries []Entry
	if value, ok := layers.Topic.get(name); ok {
		entries = append(entries, key.entry(value, SourceTopic))
	}
	builtIn := func(name string) (string, bool) {
		key, _ := s.Lookup(Broker, name)
		return key.Default, !key.NoDefault
	}
	for i, layer := range []Lookup{layers.Node, layers.ClusterDefault, Map(s.static), builtIn} {
		for _, synonym := range key.synonyms {
			if value, ok := layer.get(synonym.name); ok {
				brokerKey, _ := s.Lookup(Broker, synonym.name)
				entries = append(entries, brokerKey.entry(value, SourceNode+Source(i)))
			}
		}
	}
	return entries
}

// synonym is a broker key that stands for a topic key.
type synonym struct {
	name string
	unit time.Duration // if it is not the topic key's milliseconds
}

// from lists synonyms, taking the unit of each from its name.
func from(names ...string) []synonym {
	synonyms := make([]synonym, len(names))
	for i, name := range names {
		synonyms[i].name = name
		switch {
		case strings.HasSuffix(name, ".hours"):
			synonyms[i].unit = time.Hour
		case strings.HasSuffix(name, ".minutes"):
			synonyms[i].unit = time.Minute
		}
	}
	return synonyms
}

// convert puts a value into the topic key's unit. As in Kafka, what is not a
// number counts as zero.
func (s synonym) convert(value string) string {
	if s.unit == 0 {
		return value
	}
	n, ok := ParseInt(value, 32)
	if !ok {
		return "0"
	}
	return strconv.FormatInt(n*s.unit.Milliseconds(), 10)
}
