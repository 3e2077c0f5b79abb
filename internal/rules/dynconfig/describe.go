package dynconfig

import (
	"iter"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
)

// MaxDescribed is the most values in one answer to DescribeConfigs: about
// 25,000 whole topics. A few bytes of request can ask for hundreds.
const MaxDescribed = 1_000_000

// setting is one key as DescribeConfigs shows it.
type setting struct {
	configdef.Entry
	synonyms            []configdef.Entry
	sensitive, readOnly bool
}

// Describe yields the results of a DescribeConfigs from one node's state. They are
// too large to be kept together. Any goroutine may call it.
func (r Rules) Describe(
	s *metadata.State, loggers LogLevels, caller request.Caller, req *kmsg.DescribeConfigsRequest,
) iter.Seq[kmsg.DescribeConfigsResponseResource] {
	r.Schema = r.Schema.At(features.Releases(s).Newest)
	v := view{Rules: r, state: s, loggers: loggers, layers: configdef.Layers{
		Node: s.Config(metadata.NodeResource(r.NodeID)).Get, ClusterDefault: s.Config(metadata.ClusterDefault).Get,
	}}
	return func(yield func(kmsg.DescribeConfigsResponseResource) bool) {
		described := 0
		for _, ask := range req.Resources {
			resource := metadata.Resource{Type: ask.ResourceType, Name: ask.ResourceName}
			var settings []setting
			err := authorize(caller, kmsg.ACLOperationDescribeConfigs, resource)
			if err == nil && described >= MaxDescribed {
				err = request.Refuse(kerr.PolicyViolation, "One request may describe about %d values.", MaxDescribed)
			} else if err == nil {
				settings, err = v.settings(resource)
			}
			described += len(settings)
			result := kmsg.DescribeConfigsResponseResource{ResourceType: ask.ResourceType, ResourceName: ask.ResourceName}
			result.ErrorCode, result.ErrorMessage = request.Outcome(err)
			for _, setting := range settings {
				if len(ask.ConfigNames) == 0 || slices.Contains(ask.ConfigNames, setting.Name) {
					result.Configs = append(result.Configs, setting.describe(req.IncludeSynonyms))
				}
			}
			if !yield(result) {
				return
			}
		}
	}
}

func (s setting) describe(withSynonyms bool) kmsg.DescribeConfigsResponseResourceConfig {
	config := kmsg.DescribeConfigsResponseResourceConfig{
		Name: s.Name, Source: kmsg.ConfigSource(s.Source), ConfigType: kmsg.ConfigType(s.Type),
		IsSensitive: s.sensitive, ReadOnly: s.readOnly,
	}
	if !s.Null && !s.sensitive {
		config.Value = new(s.Canonical())
	}
	if !withSynonyms {
		return config
	}
	for _, e := range s.synonyms {
		synonym := kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{Name: e.Name, Source: kmsg.ConfigSource(e.Source)}
		if !s.sensitive {
			synonym.Value = &e.Value
		}
		config.ConfigSynonyms = append(config.ConfigSynonyms, synonym)
	}
	return config
}

// view is the configuration as one node sees it.
type view struct {
	Rules
	state   *metadata.State
	loggers LogLevels
	layers  configdef.Layers
}

func (v view) settings(r metadata.Resource) ([]setting, error) {
	switch r.Type {
	case kmsg.ConfigResourceTypeTopic:
		return v.topic(r.Name)
	case kmsg.ConfigResourceTypeBroker:
		if r == metadata.ClusterDefault {
			return v.clusterDefaults(), nil
		}
		if err := v.checkSelf(r.Name); err != nil {
			return nil, err
		}
		return v.node(), nil
	case kmsg.ConfigResourceTypeBrokerLogger:
		if err := v.checkSelf(r.Name); err != nil {
			return nil, err
		}
		return logLevels(v.loggers), nil
	case kmsg.ConfigResourceTypeGroupConfig:
		return v.named(r, configdef.SourceGroup)
	case kmsg.ConfigResourceTypeClientMetrics:
		return v.named(r, configdef.SourceClientMetrics)
	}
	return nil, request.Refuse(kerr.InvalidRequest, "Resource type %d is unknown.", r.Type)
}

func (r Rules) checkSelf(name string) error {
	if id, ok := configdef.ParseInt(name, 32); !ok || int32(id) != r.NodeID {
		return request.Refuse(kerr.InvalidRequest, "This is node %d, and it cannot answer for node %.50q.", r.NodeID, name)
	}
	return nil
}

func (v view) topic(name string) (settings []setting, err error) {
	if err := request.CheckTopicName(name); err != nil {
		return nil, err
	}
	t := v.state.TopicNamed(name)
	if t == nil {
		return nil, request.Refuse(kerr.UnknownTopicOrPartition, "Topic %.250q does not exist.", name)
	}
	layers := v.layers
	layers.Topic = t.Config.Get
	for _, entry := range v.Schema.AppendEffective(nil, layers) {
		settings = append(settings, setting{Entry: entry, synonyms: v.Schema.Synonyms(entry.Name, layers)})
	}
	return settings, nil
}

func (v view) clusterDefaults() (settings []setting) {
	for _, entry := range v.state.Config(metadata.ClusterDefault) {
		key, _ := v.Schema.Lookup(configdef.Broker, entry.Key)
		key.Name = entry.Key
		settings = append(settings,
			strongest(key, configdef.Entry{Name: entry.Key, Value: entry.Value, Source: configdef.SourceClusterDefault}))
	}
	return settings
}

// node lists Kafka's public keys, and any other that is set dynamically. Those
// that a running controller would not obey show as read-only.
func (v view) node() (settings []setting) {
	var names []string
	for _, key := range v.Schema.Keys(configdef.Broker) {
		if !key.Internal {
			names = append(names, key.Name)
		}
	}
	for _, entry := range slices.Concat(v.state.Config(metadata.NodeResource(v.NodeID)), v.state.Config(metadata.ClusterDefault)) {
		names = append(names, entry.Key)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		key, _ := v.Schema.Lookup(configdef.Broker, name)
		key.Name = name
		s := strongest(key, v.Schema.BrokerSynonyms(name, v.layers)...)
		s.readOnly = s.Source >= configdef.SourceStatic && !obeyed(v.Schema, name)
		settings = append(settings, s)
	}
	return settings
}

// named describes a group or a subscription to client metrics. Neither need exist.
func (v view) named(r metadata.Resource, source configdef.Source) (settings []setting, err error) {
	if r.Name == "" {
		return nil, request.Refuse(kerr.InvalidRequest, "The resource has no name.")
	}
	config := v.state.Config(r)
	for _, key := range v.Schema.Keys(configdef.Resource(r.Type)) {
		var values []configdef.Entry
		if value, set := config.Get(key.Name); set {
			values = append(values, configdef.Entry{Name: key.Name, Value: value, Source: source})
		} else if key.Internal {
			continue
		}
		if r.Type == kmsg.ConfigResourceTypeGroupConfig {
			values = append(values, v.groupDefaults(key)...)
		}
		settings = append(settings, strongest(key, values...))
	}
	return settings, nil
}

// groupDefaults lists the values that a group inherits, strongest first.
func (v view) groupDefaults(key configdef.Key) []configdef.Entry {
	name := "group." + key.Name
	if key.Name == "streams.assignor.name" {
		name = "group.streams.assignors"
	}
	values := v.Schema.BrokerSynonyms(name, v.layers)
	if len(values) == 0 && !key.NoDefault {
		values = append(values, configdef.Entry{Name: key.Name, Value: key.Default, Source: configdef.SourceBuiltIn})
	}
	return values
}

// strongest gives a key the first of the values, or else its default.
func strongest(key configdef.Key, values ...configdef.Entry) setting {
	entry := configdef.Entry{Value: key.Default, Null: key.NoDefault, Source: configdef.SourceBuiltIn}
	if len(values) > 0 {
		entry = values[0]
	}
	entry.Name, entry.Type = key.Name, key.Type
	return setting{Entry: entry, synonyms: values, sensitive: key.Sensitive()}
}
