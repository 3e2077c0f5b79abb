package configdef

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// MaxValueBytes is the longest key or value that a broker can read from a
// config record.
const MaxValueBytes = math.MaxInt16

// Schema is the key tables together with one node's static properties. It
// never changes, so any goroutine may use it.
type Schema struct {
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
}

// New builds the schema of a node from its static properties. It refuses bad
// topic defaults and group bounds, all at once: the error joins an *Error for each.
func New(static map[string]string, extensions ...Extension) (*Schema, error) {
	s := &Schema{tables: newTables(extensions), static: map[string]string{}, extensions: extensions}
	for name, value := range static {
		if key, _ := s.Lookup(Broker, name); !key.Sensitive() {
			s.static[name] = Trim(value)
		}
	}
	for _, key := range s.tables[Topic].keys {
		s.topicDefaults = append(s.topicDefaults, s.staticEntry(&key))
	}
	if err := errors.Join(append(s.checkTopicDefaults(), s.checkGroupSettings()...)...); err != nil {
		return nil, err
	}
	return s, nil
}

func newTables(extensions []Extension) map[Resource]table {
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
	return map[Resource]table{
		Topic:         newTable(topic),
		Broker:        newTable(broker),
		Group:         newTable(groupKeys()),
		ClientMetrics: newTable(clientMetricsKeys()),
	}
}

// BrokerKeyNames lists the settings that a Kafka server knows, sorted.
func BrokerKeyNames() []string { return slices.Sorted(maps.Keys(newTable(brokerKeys()).byName)) }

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

// Validate judges the config that a resource would have after a change, given
// the one that it has now (nil for a new resource). The error is an *Error.
//
// A broker's values are not judged, as in Kafka: the broker that forwards the
// request has done so. It knows nothing of extensions, so their keys are.
// Whether the resource exists is for the caller to check.
func (s *Schema) Validate(resource Resource, name string, config, old map[string]string) error {
	for key, value := range config {
		if len(key) > MaxValueBytes || len(value) > MaxValueBytes {
			return invalidConfig("", fmt.Sprintf("The configuration value cannot be added because it exceeds the maximum value size of %d bytes.", MaxValueBytes))
		}
	}
	if err := validateName(resource, name); err != nil {
		return err
	}
	switch resource {
	case Topic:
		return s.validateTopic(config, old)
	case Group:
		return s.validateGroup(config)
	case ClientMetrics:
		return s.validateClientMetrics(config)
	case Broker:
		return s.validateExtendedBroker(name, config)
	}
	return invalidRequest("", fmt.Sprintf("Unknown resource type %d", resource))
}

func (s *Schema) validateExtendedBroker(name string, config map[string]string) error {
	for _, extension := range s.extensions {
		for _, key := range extension.BrokerKeys {
			if value, set := config[key.Name]; set && key.fault(value) != "" {
				return key.validate(value)
			}
		}
		if extension.ValidateBroker == nil {
			continue
		}
		if err := extension.ValidateBroker(name, config); err != nil {
			return invalidConfig("", err.Error())
		}
	}
	return nil
}

func validateName(resource Resource, name string) error {
	switch {
	case resource == Topic && name == "":
		return invalidRequest("", "Default topic resources are not allowed.")
	case resource == Group && name == "":
		return invalidRequest("", "Default group resources are not allowed.")
	case resource == ClientMetrics && name == "":
		return invalidRequest("", "Subscription name can't be empty")
	case resource == Broker && name != "":
		id, ok := ParseInt(name, 32)
		if !ok || name != Trim(name) {
			return invalidRequest("", "Unable to parse broker name as a base 10 number.")
		}
		if id < 0 {
			return invalidRequest("", "Invalid negative broker ID.")
		}
	}
	return nil
}

// validate checks each key by itself: first all names, then all values.
func (t table) validate(config map[string]string, unknown func(name string) error) error {
	names := slices.Sorted(maps.Keys(config))
	for _, name := range names {
		if _, ok := t.find(name); !ok {
			return unknown(excerpt(name))
		}
	}
	for _, name := range names {
		key, _ := t.find(name)
		if err := key.validate(config[name]); err != nil {
			return err
		}
	}
	return nil
}
