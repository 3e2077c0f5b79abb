package topics

import (
	"iter"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
)

// WithConfigs yields the results of a CreateTopics, each with its new topic's effective
// configuration as the node with an id sees it. They are too large to be kept together.
func WithConfigs(
	s *metadata.State, schema *configdef.Schema, node int32, caller request.Caller,
	req *kmsg.CreateTopicsRequest, results []kmsg.CreateTopicsResponseTopic,
) iter.Seq[kmsg.CreateTopicsResponseTopic] {
	schema = schema.At(features.Releases(s).Newest)
	overrides := make(map[string][]kmsg.CreateTopicsRequestTopicConfig)
	for _, ask := range req.Topics {
		if len(ask.Configs) > 0 {
			overrides[ask.Topic] = ask.Configs // a topic that is named twice is not created
		}
	}
	layers := configdef.Layers{Node: lookup(s.Config(metadata.NodeResource(node))), ClusterDefault: lookup(s.Config(metadata.ClusterDefault))}
	var inherited []kmsg.CreateTopicsResponseTopicConfig // shared by the topics that override nothing
	return func(yield func(kmsg.CreateTopicsResponseTopic) bool) {
		for _, result := range results {
			switch {
			case result.ErrorCode != 0:
			case !caller.May(kmsg.ACLOperationDescribeConfigs, kmsg.ACLResourceTypeTopic, result.Topic):
				result.ConfigErrorCode, result.NumPartitions, result.ReplicationFactor = kerr.TopicAuthorizationFailed.Code, -1, -1
			case overrides[result.Topic] != nil:
				own := layers
				own.Topic = asked(overrides[result.Topic])
				result.Configs = effective(schema, own)
			default:
				if inherited == nil {
					inherited = effective(schema, layers)
				}
				result.Configs = inherited
			}
			if !yield(result) {
				return
			}
		}
	}
}

func asked(entries []kmsg.CreateTopicsRequestTopicConfig) configdef.Lookup {
	values := make(map[string]string, len(entries))
	for _, entry := range entries {
		if entry.Value != nil {
			values[entry.Name] = *entry.Value
		}
	}
	return configdef.Map(values)
}

func lookup(config metadata.Config) configdef.Lookup {
	if len(config) == 0 {
		return nil
	}
	return config.Get
}

func effective(schema *configdef.Schema, layers configdef.Layers) []kmsg.CreateTopicsResponseTopicConfig {
	const topicKeys = 40
	entries := schema.AppendEffective(make([]configdef.Entry, 0, topicKeys), layers)
	configs := make([]kmsg.CreateTopicsResponseTopicConfig, len(entries))
	for i := range entries {
		configs[i] = kmsg.CreateTopicsResponseTopicConfig{Name: entries[i].Name, Source: int8(entries[i].Source)}
		if !entries[i].Null {
			configs[i].Value = &entries[i].Value
		}
	}
	return configs
}
