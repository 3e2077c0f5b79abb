package simbroker

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// answeredAPIs are those that the broker answers by itself, with their versions.
var answeredAPIs = []struct {
	key            kmsg.Key
	oldest, newest int16
}{
	{kmsg.ApiVersions, 0, 4},
	{kmsg.Metadata, 0, 13},
	{kmsg.DescribeCluster, 0, 2},
	{kmsg.DescribeConfigs, 1, 4},
	{kmsg.ListOffsets, 1, 10},
	{kmsg.DescribeProducers, 0, 0},
	{kmsg.DescribeLogDirs, 1, 4},
	{kmsg.FindCoordinator, 0, 6},
	{kmsg.ListGroups, 0, 5},
	{kmsg.DescribeGroups, 0, 6},
	{kmsg.ConsumerGroupDescribe, 0, 1},
	{kmsg.OffsetFetch, 1, 9},
	{kmsg.InitProducerID, 0, 5},
	{kmsg.Produce, 0, 12},
	{kmsg.Fetch, 4, 12},
	{kmsg.JoinGroup, 0, 9},
	{kmsg.ConsumerGroupHeartbeat, 0, 1},
}

var forwardedAPIs = []kmsg.Key{
	kmsg.CreateTopics, kmsg.DeleteTopics, kmsg.CreatePartitions,
	kmsg.AlterConfigs, kmsg.IncrementalAlterConfigs, kmsg.AlterClientQuotas,
	kmsg.ElectLeaders, kmsg.AlterPartitionAssignments, kmsg.ListPartitionReassignments,
	kmsg.CreateACLs, kmsg.DeleteACLs, kmsg.AlterUserSCRAMCredentials,
	kmsg.CreateDelegationToken, kmsg.RenewDelegationToken, kmsg.ExpireDelegationToken,
	kmsg.UpdateFeatures, kmsg.UnregisterBroker, kmsg.UnregisterController,
	kmsg.DescribeQuorum, kmsg.AddRaftVoter, kmsg.RemoveRaftVoter,
}

func isForwarded(key kmsg.Key) bool { return slices.Contains(forwardedAPIs, key) }

// answer returns nil to close the connection.
func (s *session) answer(request kmsg.Request) (resp kmsg.Response) {
	switch req := request.(type) {
	case *kmsg.ApiVersionsRequest:
		return s.apiVersions()
	case *kmsg.InitProducerIDRequest:
		return new(kmsg.InitProducerIDResponse) // lets a producer get as far as its refusal
	case *kmsg.ProduceRequest:
		return s.refuseProduce(req)
	case *kmsg.FetchRequest:
		return s.refuseFetch(req)
	case *kmsg.JoinGroupRequest:
		return s.refuseJoinGroup()
	case *kmsg.ConsumerGroupHeartbeatRequest:
		return s.refuseGroupHeartbeat()
	}
	s.View(func(image *Image) { resp = describer{image, &s.config}.answer(request) })
	return resp
}

// describer answers from one moment's image. Its responses share only lists
// with the image, and those never change.
type describer struct {
	*Image
	config *Config
}

func (d describer) answer(request kmsg.Request) kmsg.Response {
	switch req := request.(type) {
	case *kmsg.MetadataRequest:
		return d.metadata(req)
	case *kmsg.DescribeClusterRequest:
		return d.describeCluster(req)
	case *kmsg.DescribeConfigsRequest:
		return d.describeConfigs(req)
	case *kmsg.ListOffsetsRequest:
		return d.listOffsets(req)
	case *kmsg.DescribeProducersRequest:
		return d.describeProducers(req)
	case *kmsg.DescribeLogDirsRequest:
		return d.describeLogDirs(req)
	case *kmsg.FindCoordinatorRequest:
		return d.findCoordinator(req)
	case *kmsg.ListGroupsRequest:
		return d.listGroups(req)
	case *kmsg.DescribeGroupsRequest:
		return d.describeGroups(req)
	case *kmsg.ConsumerGroupDescribeRequest:
		return d.consumerGroupDescribe(req)
	case *kmsg.OffsetFetchRequest:
		return d.offsetFetch(req)
	}
	return nil
}

// apiVersions offers a forwarded API only as far as the controller does.
func (s *session) apiVersions() *kmsg.ApiVersionsResponse {
	resp := &kmsg.ApiVersionsResponse{FinalizedFeaturesEpoch: s.Status().Applied}
	for _, api := range answeredAPIs {
		resp.ApiKeys = append(resp.ApiKeys, kmsg.ApiVersionsResponseApiKey{
			ApiKey: api.key.Int16(), MinVersion: api.oldest, MaxVersion: api.newest,
		})
	}
	for _, api := range s.controllers.served.Load().ApiKeys {
		if isForwarded(kmsg.Key(api.ApiKey)) {
			resp.ApiKeys = append(resp.ApiKeys, api)
		}
	}
	for _, f := range s.features {
		resp.SupportedFeatures = append(resp.SupportedFeatures, kmsg.ApiVersionsResponseSupportedFeature{
			Name: f.Name, MinVersion: f.MinVersion, MaxVersion: f.MaxVersion,
		})
	}
	s.View(func(image *Image) {
		for name, level := range image.Features {
			resp.FinalizedFeatures = append(resp.FinalizedFeatures, kmsg.ApiVersionsResponseFinalizedFeature{
				Name: name, MinVersionLevel: level, MaxVersionLevel: level,
			})
		}
	})
	return resp
}
