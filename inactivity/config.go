package inactivity

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/metadata"
)

// Config is a node's own settings, over which the cluster's defaults and then
// a topic's overrides are laid. The zero value has nothing set.
type Config struct{ static map[string]string }

// NewConfig reads and checks a node's properties.
func NewConfig(properties map[string]string) (Config, error) {
	c := Config{static: maps.Clone(properties)}
	maps.DeleteFunc(c.static, func(key, _ string) bool { return !strings.HasPrefix(key, prefix) })
	return c, c.validateBroker("", nil)
}

// validateBroker judges the whole config that a change would leave to a node,
// or with no name to the cluster. A key of ours that would be ignored is
// refused: it may be a mistyped guard.
func (c Config) validateBroker(name string, config map[string]string) error {
	fields := new(Settings).fields()
	var problems []error
	for _, key := range slices.Sorted(maps.Keys(config)) {
		switch {
		case !strings.HasPrefix(key, prefix):
		case !slices.ContainsFunc(fields, func(f field) bool { return f.key == key }):
			problems = append(problems, fmt.Errorf("%.100s is not a setting that can be changed at run time", key))
		case name != "":
			problems = append(problems, fmt.Errorf("%s can be changed only as a cluster default", key))
		}
	}
	if name == "" {
		_, err := c.under(func(key string) (string, bool) {
			value, ok := config[key]
			return value, ok
		})
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// Settings returns the settings in force. They can be in error although each
// change was validated, since nodes' files may differ. No action is then on.
func (c Config) Settings(s *metadata.State) (Settings, error) {
	return c.under(s.Config(metadata.ClusterDefault).Get)
}

func (c Config) under(clusterDefaults configdef.Lookup) (Settings, error) {
	s := defaults()
	err := read(s.fields(), c.layers(clusterDefaults))
	if err == nil {
		err = s.check()
	}
	if err != nil {
		s.close, s.delete = false, false
	}
	return s, err
}

func (c Config) layers(clusterDefaults configdef.Lookup) configdef.Lookup {
	return func(key string) (string, bool) {
		if value, ok := clusterDefaults(key); ok {
			return value, true
		}
		value, ok := c.static[key]
		return value, ok
	}
}

// CloseBrokers returns the brokers that are set aside for closed topics.
func (c Config) CloseBrokers(s *metadata.State) (ids []metadata.BrokerID) {
	if text, ok := c.layers(s.Config(metadata.ClusterDefault).Get)(closeBrokersKey); ok {
		_ = brokerIDs(&ids)(text) // Settings reports a bad value
	}
	return ids
}

// Extension makes the keys known on topics and as cluster defaults.
func (c Config) Extension() configdef.Extension {
	keys := func(fields []field) (keys []configdef.Key) {
		for _, f := range fields {
			keys = append(keys, f.describe())
		}
		return keys
	}
	return configdef.Extension{
		TopicKeys: keys(new(policy).fields()), BrokerKeys: keys(new(Settings).fields()), ValidateBroker: c.validateBroker,
		ValidateTopic: func(config map[string]string) error {
			if len(config) == 0 {
				return nil
			}
			return read(new(policy).fields(), configdef.Map(config))
		},
	}
}

// policy is what applies to one topic.
type policy struct {
	exemption     string // why the topic is never judged, if it is not
	mode          string
	limit, notice time.Duration
	optedOut      bool
}

func (p *policy) fields() []field {
	return []field{
		{key: exemptKey, kind: configdef.Boolean, set: boolean(&p.optedOut)},
		{key: modeKey, kind: configdef.String, set: mode(&p.mode)},
		{key: limitKey, kind: configdef.Long, set: millis(&p.limit, 1)},
	}
}

func (s *Settings) policy(t *metadata.Topic) policy {
	p := policy{mode: s.mode, limit: s.limit, notice: s.notice}
	var err error
	if len(t.Config) > 0 {
		err = read(p.fields(), t.Config.Get)
	}
	if p.notice < 0 {
		p.notice = min(time.Hour, p.limit)
	}
	switch {
	case strings.HasPrefix(t.Name, "__"):
		p.exemption = "it is internal"
	case err != nil:
		p.exemption = "it has a bad override: " + err.Error()
	case p.optedOut:
		p.exemption = "it has " + exemptKey + "=true"
	case slices.ContainsFunc(s.exclude, func(x pattern) bool { return x.matches(t.Name) }):
		p.exemption = "it matches " + excludeKey
	case s.close && p.mode == caughtUp:
		p.exemption = "its mode, " + caughtUp + ", cannot go with closing"
	}
	return p
}

// Warning says what an operator might wrongly expect of the settings, if anything.
func (s *Settings) Warning() string {
	if s.close && len(s.closeBrokers) == 0 {
		return closeBrokersKey + " is not set, so topics are closed where they are, and brokers free no files, memory or metrics"
	}
	return ""
}
