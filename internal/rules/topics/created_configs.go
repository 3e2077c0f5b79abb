package topics

import (
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/configdef"
	"github.com/controllerd/controllerd/internal/kafka/request"
	"github.com/controllerd/controllerd/internal/metadata"
	"github.com/controllerd/controllerd/internal/rules/features"
)

// AddConfigs completes the response to a CreateTopics with each new topic's
// effective configuration, as the node with an id sees it.
func AddConfigs(
	s *metadata.State, schema *configdef.Schema, node int32,
	caller request.Caller, req *kmsg.CreateTopicsRequest, resp *kmsg.CreateTopicsResponse,
) {
	schema = schema.At(features.Releases(s).Newest)
	overrides := make(map[string]map[string]string)
	for _, ask := range req.Topics {
		for _, entry := range ask.Configs {
			if overrides[ask.Topic] == nil {
				overrides[ask.Topic] = make(map[string]string)
			}
			if entry.Value != nil {
				overrides[ask.Topic][entry.Name] = *entry.Value
			}
		}
	}
	layers := configdef.Layers{Node: lookup(s.Config(metadata.NodeResource(node))), ClusterDefault: lookup(s.Config(metadata.ClusterDefault))}
	var inherited []kmsg.CreateTopicsResponseTopicConfig // shared by the topics that override nothing
	for i := range resp.Topics {
		switch result := &resp.Topics[i]; {
		case result.ErrorCode != 0:
		case !caller.May(kmsg.ACLOperationDescribeConfigs, kmsg.ACLResourceTypeTopic, result.Topic):
			result.ConfigErrorCode, result.NumPartitions, result.ReplicationFactor = kerr.TopicAuthorizationFailed.Code, -1, -1
		case overrides[result.Topic] != nil:
			own := layers
			own.Topic = configdef.Map(overrides[result.Topic])
			result.Configs = effective(schema, own)
		default:
			if inherited == nil {
				inherited = effective(schema, layers)
			}
			result.Configs = inherited
		}
	}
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
