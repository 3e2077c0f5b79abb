package simbroker

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/controllerd/controllerd/internal/kafka/kraft"
)

// listed returns the brokers that clients can reach, in the order of their ids.
func (d describer) listed(withFenced bool) (brokers []kmsg.DescribeClusterResponseBroker) {
	for _, id := range slices.Sorted(maps.Keys(d.Brokers)) {
		b := d.Brokers[id]
		for _, endpoint := range b.Endpoints {
			if endpoint.Name == listenerName && (withFenced || !b.Fenced) {
				brokers = append(brokers, kmsg.DescribeClusterResponseBroker{
					NodeID: id, Host: endpoint.Host, Port: int32(endpoint.Port), Rack: b.Rack, IsFenced: b.Fenced,
				})
			}
		}
	}
	return brokers
}

func (d describer) describeCluster(req *kmsg.DescribeClusterRequest) kmsg.Response {
	resp := kmsg.NewPtrDescribeClusterResponse()
	if req.EndpointType != resp.EndpointType {
		resp.ErrorCode, resp.ErrorMessage = kerr.MismatchedEndpointType.Code, new("this endpoint is a broker's")
		return resp
	}
	resp.ClusterID, resp.ControllerID, resp.Brokers = d.config.ClusterID.String(), d.config.ID, d.listed(req.IncludeFencedBrokers)
	return resp
}

// metadata names this broker as the controller, since it forwards. It never
// creates a topic.
func (d describer) metadata(req *kmsg.MetadataRequest) kmsg.Response {
	resp := kmsg.NewPtrMetadataResponse()
	resp.ClusterID, resp.ControllerID = new(d.config.ClusterID.String()), d.config.ID
	for _, b := range d.listed(false) {
		resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: b.NodeID, Host: b.Host, Port: b.Port, Rack: b.Rack})
	}
	wanted := req.Topics
	if wanted == nil || req.Version == 0 && len(wanted) == 0 {
		for _, name := range slices.Sorted(maps.Keys(d.Topics)) {
			wanted = append(wanted, kmsg.MetadataRequestTopic{Topic: &name})
		}
	}
	for _, want := range wanted {
		resp.Topics = append(resp.Topics, d.topicMetadata(want))
	}
	return resp
}

func (d describer) topicMetadata(want kmsg.MetadataRequestTopic) kmsg.MetadataResponseTopic {
	answer := kmsg.NewMetadataResponseTopic()
	topic, missing := d.TopicsByID[want.TopicID], kerr.UnknownTopicID
	if want.TopicID == [16]byte{} && want.Topic != nil {
		topic, missing = d.Topics[*want.Topic], kerr.UnknownTopicOrPartition
	}
	if topic == nil {
		answer.Topic, answer.TopicID, answer.ErrorCode = want.Topic, want.TopicID, missing.Code
		return answer
	}
	answer.Topic, answer.TopicID = &topic.Name, topic.ID
	answer.IsInternal = slices.Contains([]string{"__consumer_offsets", "__transaction_state", "__share_group_state"}, topic.Name)
	for i := range topic.Partitions {
		answer.Partitions = append(answer.Partitions, d.partitionMetadata(&topic.Partitions[i]))
	}
	return answer
}

func (d describer) partitionMetadata(p *kraft.Partition) kmsg.MetadataResponseTopicPartition {
	answer := kmsg.MetadataResponseTopicPartition{
		Partition: p.PartitionID, Leader: p.Leader, LeaderEpoch: p.LeaderEpoch, Replicas: p.Replicas, ISR: p.ISR,
	}
	if p.Leader == kraft.NoLeader {
		answer.ErrorCode = kerr.LeaderNotAvailable.Code
	}
	for _, replica := range p.Replicas {
		if b := d.Brokers[replica]; b == nil || b.Fenced {
			answer.OfflineReplicas = append(answer.OfflineReplicas, replica)
		}
	}
	return answer
}

// describeConfigs knows only what records have set, and none of Kafka's defaults.
func (d describer) describeConfigs(req *kmsg.DescribeConfigsRequest) kmsg.Response {
	resp := new(kmsg.DescribeConfigsResponse)
	for _, want := range req.Resources {
		answer := kmsg.DescribeConfigsResponseResource{ResourceType: want.ResourceType, ResourceName: want.ResourceName}
		resource := Resource{int8(want.ResourceType), want.ResourceName}
		if resource.Type == kraft.ConfigTopic && d.Topics[resource.Name] == nil {
			answer.ErrorCode = kerr.UnknownTopicOrPartition.Code
		}
		for _, name := range slices.Sorted(maps.Keys(d.Configs[resource])) {
			if len(want.ConfigNames) == 0 || slices.Contains(want.ConfigNames, name) {
				answer.Configs = append(answer.Configs, describeConfig(resource, name, d.Configs[resource][name]))
			}
		}
		resp.Resources = append(resp.Resources, answer)
	}
	return resp
}

func describeConfig(resource Resource, name, value string) kmsg.DescribeConfigsResponseResourceConfig {
	config := kmsg.DescribeConfigsResponseResourceConfig{Name: name, Value: &value}
	switch resource.Type {
	case kraft.ConfigTopic:
		config.Source = kmsg.ConfigSourceDynamicTopicConfig
	case kraft.ConfigClientMetrics:
		config.Source = kmsg.ConfigSourceClientMetricsConfig
	case kraft.ConfigGroup:
		config.Source = kmsg.ConfigSourceGroupConfig
	case kraft.ConfigBroker:
		// Without Kafka's list of keys, any of a broker's may be a password.
		config.Source, config.IsSensitive, config.Value = kmsg.ConfigSourceDynamicBrokerConfig, true, nil
		if resource.Name == "" {
			config.Source = kmsg.ConfigSourceDynamicDefaultBrokerConfig
		}
	}
	return config
}
