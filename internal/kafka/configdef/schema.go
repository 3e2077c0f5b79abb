package configdef

import (
	"errors"
	"maps"
	"math"
	"slices"
	"strings"
)

// MaxValueBytes is the longest key or value that a broker can read from a
// config record.
const MaxValueBytes = math.MaxInt16

// Schema is one release's key tables together with one node's static
// properties. It never changes, so any goroutine may use it.
type Schema struct {
	release       Release
	releases      *[NewestRelease + 1]Schema // this one among them
	tables        map[Resource]table
	static        map[string]string // the static properties that are broker keys, trimmed
	topicDefaults []Entry           // static or built in; parallel to the topic table
	extensions    []Extension
}

// Extension adds keys that Kafka does not have. Brokers ignore them.
type Extension struct {
	// TopicKeys are accepted on topics and checked against their type. They
	// are listed only where they are set.
	TopicKeys []Key
	// BrokerKeys become known on brokers and as cluster defaults, so that they
	// are not hidden as secrets. One that is named like a topic key gives that
	// key its default.
	BrokerKeys []Key
	// ValidateTopic, if set, judges a topic's whole config after Kafka's checks
	// have passed. Its error becomes an INVALID_CONFIG.
	ValidateTopic func(config map[string]string) error
	// ValidateBroker is the same for the dynamic config of a node, or with an
	// empty name for the cluster's defaults. BrokerKeys have passed their types.
	ValidateBroker func(name string, config map[string]string) error
	// StaticKeys are read only at start-up. They are refused as cluster defaults, unless they are some extension's BrokerKeys.
	StaticKeys []string
}

// New builds a node's schema for the newest release from its static properties.
// It refuses the topic defaults and group bounds that every release would, all
// at once: the error joins an *Error for each.
func New(static map[string]string, extensions ...Extension) (*Schema, error) {
	keys := allKeys(extensions)
	releases := new([NewestRelease + 1]Schema)
	var brokerKeys table
	for release := range NewestRelease + 1 {
		if release <= Kafka40 { // the later ones share a table
			brokerKeys = newTable(keys[Broker], release)
		}
		s := &releases[release]
		*s = Schema{release: release, releases: releases, extensions: extensions, tables: map[Resource]table{
			Topic:         newTable(keys[Topic], release),
			Group:         newTable(keys[Group], release),
			ClientMetrics: newTable(keys[ClientMetrics], release),
			Broker:        brokerKeys,
		}}
		s.takeStatic(static)
	}
	newest := &releases[NewestRelease]
	problems := newest.checkTopicDefaults()
	for release := range NewestRelease {
		if len(problems) > 0 && len(releases[release].checkTopicDefaults()) == 0 {
			problems = nil
		}
	}
	if err := errors.Join(append(problems, newest.checkGroupSettings()...)...); err != nil {
		return nil, err
	}
	return newest, nil
}

func (s *Schema) takeStatic(static map[string]string) {
	s.static = map[string]string{}
	for name, value := range static {
		if key, _ := s.Lookup(Broker, name); !key.Sensitive() {
			s.static[name] = Trim(value)
		}
	}
	for _, key := range s.tables[Topic].keys {
		s.topicDefaults = append(s.topicDefaults, s.staticEntry(&key))
	}
}

func allKeys(extensions []Extension) map[Resource][]Key {
	topic, broker := topicKeys(), brokerKeys()
	for _, extension := range extensions {
		broker = append(broker, extension.BrokerKeys...)
		for _, key := range extension.TopicKeys {
			key.Internal = true
			if slices.ContainsFunc(extension.BrokerKeys, func(other Key) bool { return other.Name == key.Name }) {
				key.synonyms = []synonym{{name: key.Name}}
			}
			topic = append(topic, key)
		}
	}
	return map[Resource][]Key{Topic: topic, Broker: broker, Group: groupKeys(), ClientMetrics: clientMetricsKeys()}
}

// At returns the node's schema for a release.
func (s *Schema) At(release Release) *Schema { return &s.releases[release] }

// BrokerKeyNames lists the settings that a Kafka server knows, sorted.
func BrokerKeyNames() []string {
	return slices.Sorted(maps.Keys(newTable(brokerKeys(), OldestRelease).byName))
}

// Lookup describes a key. An unknown one gives the zero Key, which is sensitive.
// A broker key may carry a "listener.name.NAME." prefix.
func (s *Schema) Lookup(resource Resource, name string) (Key, bool) {
	if rest, ok := strings.CutPrefix(name, "listener.name."); ok && resource == Broker {
		_, name, _ = strings.Cut(rest, ".")
	}
	key, ok := s.tables[resource].find(name)
	if !ok {
		return Key{}, false
	}
	return *key, true
}

// Keys lists a resource's keys, sorted by name.
func (s *Schema) Keys(resource Resource) []Key { return slices.Clone(s.tables[resource].keys) }

// setting is the node's static value of a broker key, or else the built-in one.
func (s *Schema) setting(name string) string {
	if value, ok := s.static[name]; ok {
		return value
	}
	key, _ := s.Lookup(Broker, name)
	return key.Default
}
