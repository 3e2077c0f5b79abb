package metadata

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Config is the dynamic configuration of one resource, sorted by key. It is
// never changed in place.
type Config []ConfigEntry

// ConfigEntry is one key with its value.
type ConfigEntry struct{ Key, Value string }

func (c Config) search(key string) (int, bool) {
	return slices.BinarySearchFunc(c, key, func(e ConfigEntry, key string) int { return strings.Compare(e.Key, key) })
}

// Get returns the value of a key.
func (c Config) Get(key string) (string, bool) {
	if i, ok := c.search(key); ok {
		return c[i].Value, true
	}
	return "", false
}

// Map returns the entries as a map of the caller's own.
func (c Config) Map() map[string]string {
	m := make(map[string]string, len(c))
	for _, e := range c {
		m[e.Key] = e.Value
	}
	return m
}

// with returns the config with a key set, or removed if value is nil.
func (c Config) with(key string, value *string) Config {
	i, found := c.search(key)
	rest := c[i:]
	if found {
		rest = rest[1:]
	}
	if value == nil {
		return slices.Concat(c[:i], rest)
	}
	return slices.Concat(c[:i], Config{{key, *value}}, rest)
}

// Resource is something that has a configuration.
type Resource struct {
	Type kmsg.ConfigResourceType
	Name string
}

// ClusterDefault is the resource whose configuration every broker inherits.
var ClusterDefault = Resource{Type: kmsg.ConfigResourceTypeBroker}

// NodeResource is the resource of one broker or controller.
func NodeResource(id int32) Resource {
	return Resource{Type: kmsg.ConfigResourceTypeBroker, Name: strconv.Itoa(int(id))}
}

// Compare orders resources by type, then name.
func (r Resource) Compare(other Resource) int {
	return cmp.Or(cmp.Compare(r.Type, other.Type), strings.Compare(r.Name, other.Name))
}

// Config returns the dynamic configuration of a resource.
func (s *State) Config(r Resource) Config {
	if r.Type != kmsg.ConfigResourceTypeTopic {
		config, _ := s.configs.Get(r)
		return config
	}
	if t := s.TopicNamed(r.Name); t != nil {
		return t.Config
	}
	return nil
}

// Configured returns the resources, topics aside, that have a configuration.
func (s *State) Configured() (resources []Resource) {
	for r := range s.configs.All() {
		resources = append(resources, r)
	}
	return resources
}

func (s *State) setConfig(r Resource, key string, value *string) error {
	config := s.Config(r).with(key, value)
	if key == minISRKey {
		s.noteMinISR(r, config)
	}
	switch {
	case r.Type == kmsg.ConfigResourceTypeTopic:
		id, _ := s.TopicID(r.Name)
		return s.editTopic(id, func(t *Topic) error {
			if key == minISRKey {
				s.shortfalls.countTopic(t, -1)
				defer s.shortfalls.countTopic(t, +1)
			}
			t.Config = config
			return nil
		})
	case len(config) == 0:
		s.configs.Delete(s.editor, r)
	default:
		s.configs.Set(s.editor, r, config)
	}
	return nil
}
