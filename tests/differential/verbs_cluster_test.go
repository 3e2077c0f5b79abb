//go:build kafka

package differential

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// feature NAME=LEVEL @type=upgrade|safe|unsafe @validate
func updateFeatures(_ *side, l line) kmsg.Request {
	req := &kmsg.UpdateFeaturesRequest{TimeoutMillis: timeoutMillis, ValidateOnly: l.first().has("validate")}
	since(req, 1, req.ValidateOnly)
	for _, it := range l.listed() {
		name, level, _ := strings.Cut(it.word(0), "=")
		kind := code(it.option("type", "upgrade"), map[string]int8{"upgrade": 1, "safe": 2, "unsafe": 3})
		since(req, 1, kind != 1)
		req.FeatureUpdates = append(req.FeatureUpdates, kmsg.UpdateFeaturesRequestFeatureUpdate{
			Feature: name, MaxVersionLevel: number[int16](level), UpgradeType: kind, AllowDowngrade: kind == 2,
		})
	}
	return req
}

// versions @software @cluster @node
func apiVersions(_ *side, l line) kmsg.Request {
	it := l.first()
	req := &kmsg.ApiVersionsRequest{
		ClientSoftwareName: text(it.option("software", "test")), ClientSoftwareVersion: "1",
		ClusterID: nullable(it.option("cluster", "~")), NodeID: number[int32](it.option("node", "-1")),
	}
	since(req, 3, it.has("software"))
	since(req, 5, it.has("cluster") || it.has("node"))
	return req
}

// cluster ENDPOINT-TYPE @operations
func describeCluster(_ *side, l line) kmsg.Request {
	req := &kmsg.DescribeClusterRequest{
		EndpointType: number[int8](l.first().words[0]), IncludeClusterAuthorizedOperations: l.first().has("operations"),
	}
	since(req, 1, req.EndpointType != 1)
	return req
}

// quorum TOPIC PARTITIONS
func describeQuorum(_ *side, l line) kmsg.Request {
	req := new(kmsg.DescribeQuorumRequest)
	for _, it := range l.listed() {
		req.Topics = append(req.Topics, kmsg.DescribeQuorumRequestTopic{
			Topic: it.word(0),
			Partitions: list(it.words[1], func(word string) kmsg.DescribeQuorumRequestTopicPartition {
				return kmsg.DescribeQuorumRequestTopicPartition{Partition: number[int32](word)}
			}),
		})
	}
	return req
}

// unregister-controller ID
func unregisterController(_ *side, l line) kmsg.Request {
	return &kmsg.UnregisterControllerRequest{ControllerID: number[int32](l.first().words[0])}
}

// blank KEY is a request with nothing filled in.
func blank(_ *side, l line) kmsg.Request { return number[kmsg.Key](l.first().words[0]).Request() }
